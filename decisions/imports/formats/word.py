"""Converts a Word file to HTML as its reader sees it, and lists what could not be converted.

Mammoth does the conversion. It drops simple fields and shows hidden text, so the XML is first
rewritten into the forms that it reads correctly.
"""

import io
import re
import zipfile
from typing import Any

import mammoth
from lxml import etree

_STYLE_MAP = """
p[style-name='Title'] => h1:fresh
p[style-name='List Bullet'] => ul > li:fresh
p[style-name='List Bullet 2'] => ul|ol > li > ul > li:fresh
p[style-name='List Number'] => ol > li:fresh
p[style-name^='toc '] => !
"""
_TEXT_PART = re.compile(r"(?:^|/)(?:document|footnotes|endnotes)\d*\.xml$")
# Mammoth reads these as the elements that they are renamed to. A smart tag is only its content.
_EQUIVALENTS = {
    **dict.fromkeys(("dir", "bdo", "ruby", "rubyBase"), "smartTag"),
    **dict.fromkeys(("rt", "rubyPr", "smartTagPr", "customXmlPr", "tblPrEx"), "del"),
    **dict.fromkeys(("permStart", "permEnd", "delInstrText"), "del"),
    "cr": "br",
    "ptab": "tab",
}
_RUN_PROPERTIES = ("vanish", "strike", "dstrike", "vertAlign")
_OFF = ("0", "false", "off", "baseline")
_MAX_STYLE_DEPTH = 20
# Index and contents entries, bookmarks and form controls never have a result to show.
_SILENT_FIELD = re.compile(r"\s*(?:XE|TC|TA|RD|SET|ASK|ADDIN|FORM\w+)\b|\s*$", re.I)
_UNREAD_ELEMENT = re.compile(r"An unrecognised element was ignored: (?:\{.*\}|\w+:)?(\w+)")
_UNREAD_PARTS = {
    "oMath": "An equation could not be read, and is left out.",
    "oMathPara": "An equation could not be read, and is left out.",
    "altChunk": "A document that is embedded in it could not be read, and is left out.",
}
_PICTURES = "Pictures, charts and diagrams are left out, with any text in them."

Properties = dict[str, str]


def word_to_html(parts: dict[str, bytes]) -> tuple[str, list[str]]:
    """Takes the file's XML parts. Tracked changes are accepted, and comments are left out."""
    styles = _read_styles(parts.get("word/styles.xml", b"<styles/>"))
    notes: list[str] = []
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, xml in parts.items():
            if _TEXT_PART.search(name):
                xml = _Rewriter(xml, styles, notes).rewritten()
            archive.writestr(name, xml)
    result = mammoth.convert_to_html(
        packed, style_map=_STYLE_MAP, include_embedded_style_map=False, convert_image=lambda _: []
    )
    notes += (_note_on(warning.message) for warning in result.messages)
    return result.value, [note for note in dict.fromkeys(notes) if note]


def _note_on(warning: str) -> str:
    """Empty for mammoth's warnings about styles and images, which lose no text."""
    if unread := _UNREAD_ELEMENT.match(warning):
        name = unread[1]
        if name in _UNREAD_PARTS:
            return _UNREAD_PARTS[name]
        is_markup = re.search(r"Range(?:Start|End)$", name) or " w:" not in warning
        return "" if is_markup else "A part of it could not be read, and is left out."
    if warning.startswith("A w:sym"):
        return "A symbol could not be read, and is left out."
    return "A table's merged cells may be misread." if "cell merging" in warning else ""


def _parse(xml: bytes) -> Any:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, remove_comments=True))


def _attribute(element: Any, name: str = "val", default: str = "") -> str:
    if element is None:
        return default
    return str(next((v for key, v in element.items() if key.endswith("}" + name)), default))


def _own_properties(element: Any) -> Properties:
    return {
        name: _attribute(child, default="1")
        for child in element.iterfind("{*}rPr/{*}*")
        if (name := child.tag.rpartition("}")[2]) in _RUN_PROPERTIES
    }


def _read_styles(xml: bytes) -> dict[str, Properties]:
    """Each style's run properties, with those that it inherits."""
    styles = {_attribute(style, "styleId"): style for style in _parse(xml).iter("{*}style")}
    own = {id: _own_properties(style) for id, style in styles.items()}
    parents = {id: _attribute(style.find("{*}basedOn")) for id, style in styles.items()}

    def inherited(id: str, depth: int = 0) -> Properties:
        is_known = id and id in own and depth < _MAX_STYLE_DEPTH
        return inherited(parents[id], depth + 1) | own[id] if is_known else {}

    return {id: inherited(id) for id in styles}


class _Rewriter:
    """Rewrites one XML part, and adds a note for whatever it has to leave out."""

    def __init__(self, xml: bytes, styles: dict[str, Properties], notes: list[str]) -> None:
        self._root, self._styles, self._notes = _parse(xml), styles, notes
        self._w = f"{{{etree.QName(self._root).namespace}}}"

    def rewritten(self) -> bytes:
        for name, equivalent in _EQUIVALENTS.items():
            for element in self._all(name):
                element.tag = self._w + equivalent
        for field in self._all("fldSimple"):
            self._expand_field(field)
        for dropdown in self._all("ddList"):
            self._show_choice(dropdown)
        self._note_empty_fields()
        for paragraph in self._all("p"):
            inherited = self._styles.get(_attribute(paragraph.find("{*}pPr/{*}pStyle")), {})
            for run in paragraph.iter(self._w + "r"):
                if next(run.iterancestors(paragraph.tag)) is paragraph:
                    self._apply_properties(run, inherited)
        for drawing in self._all("drawing") + self._all("pict") + self._all("object"):
            is_rule = any(key.endswith("}hr") for shape in drawing for key in shape.attrib)
            if not is_rule and not self._is_readable_text_box(drawing):
                self._notes.append(_PICTURES)
        return bytes(etree.tostring(self._root))

    def _all(self, name: str) -> list[Any]:
        return list(self._root.iter(self._w + name))

    def _new(self, name: str, text: str = "", **attributes: str) -> Any:
        element = etree.Element(self._w + name, {self._w + k: v for k, v in attributes.items()})
        element.text = text
        return element

    def _expand_field(self, field: Any) -> None:
        """Into a complex field, whose result and link mammoth reads."""
        field.tag = self._w + "smartTag"
        field[:0] = [
            self._new("fldChar", fldCharType="begin"),
            self._new("instrText", _attribute(field, "instr")),
            self._new("fldChar", fldCharType="separate"),
        ]
        field.append(self._new("fldChar", fldCharType="end"))

    def _show_choice(self, dropdown: Any) -> None:
        """A form's drop-down stores only the position of the chosen entry."""
        entries = [_attribute(entry) for entry in dropdown.iterfind("{*}listEntry")]
        chosen = _attribute(dropdown.find("{*}result")) or _attribute(dropdown.find("{*}default"))
        for entry in entries[int(chosen or 0) :][:1]:
            dropdown.getparent().getparent().addnext(self._new("t", entry))

    def _note_empty_fields(self) -> None:
        depth, instruction, has_result = 0, "", False
        for element in self._root.iter(*(self._w + n for n in ("fldChar", "instrText", "t"))):
            mark = _attribute(element, "fldCharType")
            depth += (mark == "begin") - (mark == "end")
            if mark == "begin" and depth == 1:
                instruction, has_result = "", False
            elif element.tag == self._w + "instrText":
                instruction = (instruction + (element.text or ""))[:100]
            elif not mark:
                has_result |= bool(element.text)
            elif mark == "end" and not (depth or has_result or _SILENT_FIELD.match(instruction)):
                self._notes.append("A field has no saved value, so a word may be missing.")

    def _apply_properties(self, run: Any, inherited: Properties) -> None:
        """Mammoth sees only what is set on the run itself, and not what its styles set."""
        styled = self._styles.get(_attribute(run.find("{*}rPr/{*}rStyle")), {})
        properties = inherited | styled | _own_properties(run)
        active = {name: value for name, value in properties.items() if value not in _OFF}
        if not active:
            return
        if "vanish" in active:
            for child in run:
                if child.tag == self._w + "t" and (child.text or "").strip():
                    self._notes.append("Hidden text is left out.")
                if child.tag not in (self._w + "fldChar", self._w + "instrText"):
                    child.tag = self._w + "del"
            return
        if (own := run.find("{*}rPr")) is None:
            own = etree.SubElement(run, self._w + "rPr")
        if "strike" in active or "dstrike" in active:
            own.insert(0, self._new("strike"))
        if "vertAlign" in active:
            own.insert(0, self._new("vertAlign", val=active["vertAlign"]))

    def _is_readable_text_box(self, drawing: Any) -> bool:
        """Mammoth reads the older form of a text box, which Word saves beside the newer one."""
        has_older_form = drawing.tag != self._w + "drawing" or any(
            each.find("{*}Fallback") is not None
            for each in drawing.iterancestors("{*}AlternateContent")
        )
        return has_older_form and drawing.find(".//{*}txbxContent") is not None
