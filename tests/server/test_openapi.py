import json
from pathlib import Path

import jsonschema_rs
import pytest

from tests.support.answers import published, require_described

SNAPSHOT = Path(__file__).parents[2] / "docs" / "openapi.json"
RENEW = "irp-web export_openapi_schema --api irp_site.api.api --indent 1 --output docs/openapi.json"


def test_the_served_file_equals_the_snapshot(client, db):
    served, kept = client.get("/api/v1/openapi.json").json(), json.loads(SNAPSHOT.read_text())
    advice = f"If this only adds to the API, renew the snapshot: {RENEW}"
    assert served["paths"] == kept["paths"], advice
    assert served["components"] == kept["components"], advice


def test_every_answer_names_its_keys_or_its_kind_of_file():
    shapes = published()["components"]["schemas"]
    for path, operations in published()["paths"].items():
        for verb, operation in operations.items():
            for status, answer in operation["responses"].items():
                if status == "304":
                    continue
                for schema in (each["schema"] for each in answer["content"].values()):
                    shape = shapes.get(schema.get("$ref", "").rpartition("/")[2], {})
                    assert shape.get("required") or "contentMediaType" in schema, (verb, path)


@pytest.mark.parametrize(
    "change",
    [
        lambda answer: answer.pop("checked"),
        lambda answer: answer.update(checked="1"),
        lambda answer: answer["matches"][0].update(undescribed=1),
    ],
)
def test_an_answer_that_strays_from_its_schema_fails_the_tests(api, change):
    api.decide("Keep deleted workspaces for 30 days")
    reply = api.send("POST", "/check", {"proposal": "Keep deleted workspaces for 90 days"})
    change(reply.json())
    with pytest.raises(jsonschema_rs.ValidationError):
        require_described(reply)
