from decisions.ledger.lookup import find, latest_version


def version(number, *replaces):
    line = {"type": "decision", "id": f"V-{number}", "what": f"Version {number}"}
    return line | {"timestamp": "2024-01-01", "supersedes": [f"V-{n}" for n in replaces]}


def test_the_first_of_a_long_chain_names_the_last(
    load, web, api, project, django_assert_max_num_queries
):
    load(version(1), *(version(n, n - 1) for n in range(2, 1001)))
    first = find(project, "V-1")
    with django_assert_max_num_queries(10):
        assert latest_version(first).id == "V-1000"
    assert web.get(first.get_absolute_url()).context["latest"].title == "Version 1000"
    refusal = api.send("POST", "/decisions/V-1/retire", {"reason": "Old"}).json()["detail"]
    assert "the latest version is V-1000" in refusal


def test_a_fork_follows_the_first_replacement(load, project):
    load(version(1), version(2, 1), version(3, 1), version(4, 2), version(5, 3))
    assert latest_version(find(project, "V-1")).id == "V-4"


def test_a_loop_ends_the_walk(load, project):
    load(version(1, 3), version(2, 1), version(3, 2))
    assert latest_version(find(project, "V-1")).id == "V-3"
