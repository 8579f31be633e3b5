import pytest

from decisions.models import Project
from decisions.projects import create_project


def test_a_new_project_compares_wording(db):
    assert create_project(slug="fresh").check_method == "ranked"


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("PATCH", "/settings", {"check_method": "meaning"}),
        ("POST", "/check", {"proposal": "Anything", "method": "meaning"}),
    ],
)
def test_asking_for_meaning_names_the_fix(api, method, path, body):
    reply = api.send(method, path, body)
    assert (reply.status_code, "install_models" in reply.json()["detail"]) == (400, True)


def test_a_project_set_to_meaning_falls_back_and_says_so(api, project):
    Project.objects.filter(pk=project.pk).update(check_method="meaning")
    api.configure(check_method="meaning", window_size=5)
    api.decide("Loans last three weeks")
    answer = api.capture("Loans last 10 days")
    check = answer["check"]
    assert (check["method"], check["matches"][0]["rule"]) == ("ranked", "different-number")
    assert "in Site settings" in check["notice"]
    conflict = api.get(f"/conflicts/{answer['conflicts'][0]}")
    assert (conflict["method"], conflict["model_version"]) == ("ranked", None)
