"""Word files and HTML, as Markdown with one paragraph to a line. Images are dropped."""

import email
import email.policy
import io
import re
import zipfile
from contextlib import suppress
from pathlib import PurePosixPath

from decisions import limits
from decisions.errors import BadInput, TooLarge
from decisions.imports.formats.archives import content_of
from decisions.imports.formats.records import decode, encoding_of

HTML_SUFFIXES = (".html", ".htm")
# Confluence's "Export to Word" is HTML under the name .doc. A true .doc is refused.
CONVERTED_SUFFIXES = (".docx", ".doc", *HTML_SUFFIXES)
_OLD_OR_LOCKED_WORD = b"\xd0\xcf\x11\xe0"
_MIME_ARCHIVE = re.compile(rb"^content-type:\s*multipart/related", re.I | re.M)
_NOT_BELIEVED = ("utf", "iso-8859-1", "latin")  # browsers read the last two as Windows-1252
_HEAD_BYTES = 2_000
_WORD_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name='List Bullet'] => ul > li:fresh
p[style-name='List Bullet 2'] => ul|ol > li > ul > li:fresh
p[style-name='List Number'] => ol > li:fresh
p[style-name^='toc '] => !
"""


def markdown_of(name: str, data: bytes) -> str:
    """A file's text: converted if it is Word or HTML, and otherwise as it stands."""
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in HTML_SUFFIXES:
        return html_to_markdown(_page_text(data))
    return word_to_markdown(data) if suffix in CONVERTED_SUFFIXES else decode(data)


def markdown_name(name: str) -> str:
    """The name that a file has once it is converted."""
    if name.lower().endswith(CONVERTED_SUFFIXES):
        return f"{name.rpartition('.')[0]}.md"
    return name


def html_to_markdown(html: str) -> str:
    # Imported here, as mammoth is below, so that no process starts more slowly for it.
    from decisions.imports.formats.html import written

    # Pasted and saved images are megabytes of text that nobody reads.
    html = re.sub(r"data:[\w/+.-]{1,50};base64,[\w+/=]+", "", html)
    _require_modest(len(html), html.count("<"))
    try:
        return written(html)
    except RecursionError:
        raise BadInput("The document is nested too deeply: paste it as plain text.") from None


def word_to_markdown(data: bytes) -> str:
    """Tracked changes are read as if accepted, and comments are left out."""
    import mammoth

    if data.startswith(_OLD_OR_LOCKED_WORD):
        raise BadInput(
            "This is an old Word file (.doc), or it has a password: "
            "save it from Word as a .docx without one."
        )
    try:
        if not data.startswith(b"PK") and _MIME_ARCHIVE.search(data[:_HEAD_BYTES]):
            return html_to_markdown(_archived_page(data))
        html = mammoth.convert_to_html(
            _text_parts(data),
            style_map=_WORD_STYLES,
            include_embedded_style_map=False,
            convert_image=lambda image: [],
        ).value
    except (BadInput, MemoryError):
        raise
    except Exception as error:  # mammoth raises whatever a damaged part happens to cause
        raise BadInput(
            "This Word file is damaged, or is not one: save it again as a .docx."
        ) from error
    return html_to_markdown(html)


def _page_text(data: bytes) -> str:
    """Word saves a page in the computer's own code page, and names that in the page."""
    from bs4.dammit import EncodingDetector

    declared = EncodingDetector.find_declared_encoding(data, is_html=True)
    if declared and not declared.startswith(_NOT_BELIEVED) and "utf" not in encoding_of(data):
        with suppress(LookupError, ValueError):
            return data.decode(declared)
    return decode(data)


def _archived_page(data: bytes) -> str:
    parts = email.message_from_bytes(data, policy=email.policy.default).walk()
    page = next(part for part in parts if part.get_content_type() == "text/html")
    return _page_text(bytes(page.get_payload(decode=True)))


def _text_parts(data: bytes) -> io.BytesIO:
    """The file with only its XML, measured first, since mammoth expands whatever it is given."""
    if data.count(b"PK\x01\x02") > limits.FILES:
        raise TooLarge("This Word file has too many parts: save it again without its images.")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [m for m in archive.infolist() if m.filename.endswith((".xml", ".rels"))]
        _require_modest(sum(member.file_size for member in members), 0)
        parts = {member.filename: content_of(archive, member) for member in members}
    _require_modest(0, sum(xml.count(b"<") for xml in parts.values()))
    if any(b"<!ENTITY" in xml.replace(b"\0", b"") for xml in parts.values()):
        raise ValueError("Word declares no entities, and they can expand without bound.")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return packed


def _require_modest(size: int, tags: int) -> None:
    if size > limits.MARKUP_BYTES:
        megabytes = limits.MARKUP_BYTES // 2**20
        raise TooLarge(f"The document expands to more than {megabytes} MB: split it.")
    if tags > limits.MARKUP_TAGS:
        raise TooLarge("The document is too long to convert at once: split it.")
