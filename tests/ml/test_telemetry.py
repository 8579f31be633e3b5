"""The model libraries report to nobody, whatever the environment says."""

import os

from tests.support.server import wait_until

SWITCHES = {"onnxruntime": "ORT_DISABLE_TELEMETRY", "huggingface_hub": "HF_HUB_DISABLE_TELEMETRY"}
# In each process, this stops a library from loading with its telemetry on. So even a failing run
# sends nothing.
GUARD = f"""
import os, sys

class Guard:
    def find_spec(self, name, path=None, target=None):
        switch = {SWITCHES!r}.get(name)
        if switch and os.environ.get(switch) != "1":
            raise RuntimeError(name + " would load with its telemetry on")

sys.meta_path.insert(0, Guard())
"""


def with_scratch_home(site, tmp_path):
    home, guard = tmp_path / "home", tmp_path / "guard"
    home.mkdir()
    guard.mkdir()
    (guard / "sitecustomize.py").write_text(GUARD)
    path = os.pathsep.join(filter(None, [str(guard), site.env.get("PYTHONPATH")]))
    kept = {k: v for k, v in site.env.items() if not k.startswith(("ORT_", "HF_", "XDG_"))}
    site.env = kept | {"HOME": str(home), "PYTHONPATH": path}
    return home


def test_a_check_by_meaning_writes_nothing_under_home(site, models, tmp_path):
    home = with_scratch_home(site, tmp_path)
    site.env["IRP_MODELS_DIR"] = str(models)
    server = site.prepare().serve(workers=1)
    server.api("POST", "/capture", {"what": "We do not charge guests a booking fee"})
    proposal = {"proposal": "Add a €2.50 service charge to each reservation"}
    # The first checks may answer by wording, while the models open.
    wait_until(lambda: server.api("POST", "/check", proposal)[1]["status"] == "conflict")
    assert server.api("POST", "/check", proposal)[1]["method"] == "meaning"
    assert list(home.rglob("*")) == []


def test_a_download_has_telemetry_off_even_if_the_environment_has_it_on(site, tmp_path):
    home = with_scratch_home(site, tmp_path)
    site.env |= dict.fromkeys(SWITCHES.values(), "0")
    refusal = site.run("install_models", expect=1, HF_HUB_OFFLINE="1")
    assert "Could not download" in refusal and "telemetry" not in refusal
    assert list(home.rglob("*")) == []
