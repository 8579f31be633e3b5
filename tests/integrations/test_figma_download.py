"""The plugin's zip is made for the site's address. tests/browser/test_figma_plugin.py runs it."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest
from bs4 import BeautifulSoup


def download(web):
    archive = ZipFile(BytesIO(web.get("/p/acme/integrations/figma.zip").getvalue()))
    manifest = json.loads(archive.read("manifest.json"))
    assert set(archive.namelist()) == {"manifest.json", manifest["main"], manifest["ui"]}
    page = BeautifulSoup(archive.read(manifest["ui"]), "html.parser")
    return manifest, json.loads(page.find(id="site").string)


@pytest.mark.parametrize(
    ("base", "called", "allowed", "warns"),
    [
        ("https://example.org:8443", "https://example.org:8443", "https://example.org:8443", False),
        ("https://example.org/irp", "https://example.org/irp", "https://example.org", False),
        ("http://127.0.0.1:8000", "http://localhost:8000", "http://localhost:8000", False),
        ("http://[::1]:8000", "http://localhost:8000", "http://localhost:8000", False),
        ("https://192.0.2.7", "https://192.0.2.7", "*", False),
        ("https://intranet", "https://intranet", "*", False),
        ("http://example.org", "http://example.org", "http://example.org", True),
    ],
)
def test_the_plugin_is_made_for_the_sites_address(web, settings, base, called, allowed, warns):
    settings.BASE_URL = base
    manifest, site = download(web)
    assert manifest["networkAccess"]["allowedDomains"] == [allowed]
    assert site["api"] == f"{called}/api/v1/projects/acme"
    page = web.get("/p/acme/integrations/").text
    assert "Download the Figma plugin" in page
    assert ("Figma cannot reach" in page) == warns


def test_a_stored_token_follows_the_address_and_not_the_name(web, project, settings):
    first, _ = download(web)
    project.name = 'Acme "</script>'
    project.save()
    renamed, _ = download(web)
    assert (renamed["id"], renamed["name"]) == (first["id"], 'Acme "</script> decisions')
    settings.BASE_URL = "https://example.org"
    assert download(web)[0]["id"] != first["id"]
