import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import pytest
from django.db import transaction

from irp_site.api import api as ninja_api
from tests.server.test_every_url import ROUTES, filled
from tests.support.api import Api
from tests.support.mutations import AWKWARD, encoded

_EXAMPLE = """
from django.contrib.auth.models import User
from irp_site.dashboard.example import build_example
build_example(User.objects.get())
"""
# Real names, or nearly every request would end at a 404.
_CONFIG = """
[parameters]
"path.slug" = "example"

[[operations]]
include-path-regex = "/conflicts/"
parameters = { "path.id" = "CONFLICT-001" }
"""


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_answer_outside_its_schema(
    site, tmp_path, effort
):
    site.prepare().run("shell", "-c", _EXAMPLE)
    server = site.serve()
    (tmp_path / "schemathesis.toml").write_text(_CONFIG)
    command = [Path(sys.executable).with_name("st"), "run", f"{server.url}/api/v1/openapi.json"]
    command += ["--header", f"Authorization: Bearer {site.token}", "--seed=1", "--warnings=off"]
    command += [
        "--checks=not_a_server_error,response_schema_conformance",
        "--suppress-health-check=all",
    ]
    command += [f"--max-examples={8 * effort}", "--generation-database=none"]
    command += ["--phases=fuzzing" if effort == 1 else "--phases=coverage,fuzzing"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout)
    assert done.returncode == 0, done.stderr + server.output[-5000:]


def test_awkward_values_in_each_field_and_address(example, admin_user, chance, effort):
    """Starts from a request that works, which a generator rarely finds from the schema alone."""
    api, schema = Api(example, admin_user), ninja_api.get_openapi_schema()
    fields = {
        name.lower(): list(model.get("properties", ()))
        for name, model in schema["components"]["schemas"].items()
    }
    for route, (_, good) in ROUTES.items():
        verb, path = route.split()
        operation = schema["paths"][f"/api/v1/projects/{{slug}}{path}"][verb.lower()]
        described = json.dumps(operation.get("requestBody", "")).lower()
        names = [n for model, own in fields.items() if f'/{model}"' in described for n in own]
        names += [p["name"] for p in operation["parameters"] if p["name"] != "slug"]
        good = (good(example) if callable(good) else good) or {}
        for name in names * effort:
            text = chance.choice(AWKWARD)
            value = chance.choice([text, text, [text], [[text, "a"]], {text: text}, 10**30, -1.5])
            address = filled(path.replace(f"{{{name}}}", quote(encoded(text))), example)
            address += f"?{name}={quote(encoded(text))}"
            with transaction.atomic():
                reply = api.send(verb, address, good | {name: value})
                transaction.set_rollback(True)
            assert reply.status_code < 400 or reply.json()["detail"], (route, name, value)
            assert reply.status_code < 500, (route, name, value)
