"""The Figma plugin: a zip of `figma_plugin/`, made for one project's address.

Figma lets a plugin reach only the hosts in its manifest, so one copy cannot serve every site.
"""

import json
import re
from dataclasses import dataclass
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zipfile import ZIP_DEFLATED, ZipFile

from django.http import FileResponse, HttpRequest
from django.urls import reverse
from django.utils.html import json_script

from decisions import limits
from decisions.accounts.access import Access, Level
from decisions.ledger.payloads import WHERE_DECIDED_ROW
from decisions.models import Project
from decisions.web.guards import absolute_url, project_page

_SOURCE = Path(__file__).with_name("figma_plugin")
# Figma refuses to import a manifest that names an IP address, or a host without a dot.
_NAMEABLE_HOST = re.compile(r"localhost|([a-z\d-]+\.)+[a-z]{2,}")
_LOOPBACK_ADDRESS = re.compile(r"(?<=://)(127\.0\.0\.1|\[::1\])(?=[:/])")


@dataclass(frozen=True)
class FigmaPlugin:
    request: HttpRequest
    project: Project

    @property
    def name(self) -> str:
        return f"{self.project.name} decisions"

    @property
    def api_url(self) -> str:
        return self._url("api:current", self.project.slug).removesuffix("/current.json")

    @property
    def is_reachable(self) -> bool:
        """Figma is an https page, and a browser lets those call plain http only on localhost."""
        address = urlsplit(self.api_url)
        return address.scheme == "https" or address.hostname == "localhost"

    def as_zip(self) -> BytesIO:
        content = BytesIO()
        with ZipFile(content, "w", ZIP_DEFLATED) as archive:
            archive.writestr("manifest.json", json.dumps(self._manifest(), indent=2))
            archive.writestr("code.js", _read("code.js"))
            archive.writestr("ui.html", self._page())
        content.seek(0)
        return content

    def _url(self, route: str, *args: str) -> str:
        url = absolute_url(self.request, reverse(route, args=args))
        return _LOOPBACK_ADDRESS.sub("localhost", url, count=1)

    def _manifest(self) -> dict[str, Any]:
        address = urlsplit(self.api_url)
        is_nameable = _NAMEABLE_HOST.fullmatch(address.hostname or "")
        origin = f"{address.scheme}://{address.netloc}"
        return {
            "name": self.name,
            # Figma stores the token under this id, so a new download for this address keeps it.
            "id": str(int(sha256(self.api_url.encode()).hexdigest()[:15], 16)),
            "api": "1.0.0",
            "editorType": ["figma", "figjam"],
            "main": "code.js",
            "ui": "ui.html",
            "documentAccess": "dynamic-page",
            "enablePrivatePluginApi": True,  # for `figma.fileKey`
            "networkAccess": {
                "allowedDomains": [origin if is_nameable else "*"],
                "reasoning": f"Reads and records decisions at {origin}.",
            },
        }

    def _page(self) -> str:
        """Figma loads the page from a string, so its styles and script must be inline."""
        site = {
            "api": self.api_url,
            "project": self._url("overview", self.project.slug),
            "tokens": self._url("tokens"),
            "whereDecided": WHERE_DECIDED_ROW,
            "maxLengths": {
                "what": limits.WHAT_CHARS,
                "why": limits.WHY_CHARS,
                "domain": limits.NAME_CHARS,
                "query": limits.NAME_CHARS,
            },
        }
        return (
            f"{_read('ui.html')}<style>\n{_read('ui.css')}</style>\n"
            f"{json_script(site, 'site')}\n<script>\n{_read('ui.js')}</script>\n"
        )


def _read(name: str) -> str:
    return (_SOURCE / name).read_text(encoding="utf-8")


@project_page(Level.VIEW)
def download_figma_plugin(request: HttpRequest, access: Access) -> FileResponse:
    content = FigmaPlugin(request, access.project).as_zip()
    return FileResponse(content, as_attachment=True, filename=f"{access.project.slug}-figma.zip")
