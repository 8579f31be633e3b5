import pytest

from decisions.errors import BadInput
from decisions.imports.formats.detect import read_files
from decisions.imports.formats.records import Choices

TEXTS = {
    "cp1251": "Арендовать фургоны на зиму",
    "cp1253": "Νοικιάζουμε φορτηγά τον χειμώνα",
    "gb18030": "冬季租用货车送货",
    "cp932": "冬はトラックを借りる",
    "cp949": "겨울에는 트럭을 빌린다",
    "cp1250": "Wynająć ciężarówki na zimę",
    "cp1254": "Kış için kamyon kiralayacağız",
    "cp1252": "Louer des véhicules – 40 €",
    "utf-8": "Louer des véhicules 租车",
}


def guesses(reading):
    return [doubt for doubt in reading.doubts if "encoding was guessed" in doubt.message]


def log_of(text, codec, **choices):
    return read_files({"log.csv": f"Decision,Why\r\n{text},\r\n".encode(codec)}, Choices(**choices))


@pytest.mark.parametrize("codec", TEXTS)
def test_a_csv_from_excel_keeps_its_letters(codec):
    log = log_of(TEXTS[codec], codec)
    assert (log.records[-1].fields["what"], log.encoding) == (TEXTS[codec], codec)
    assert bool(guesses(log)) == (codec != "utf-8")


def test_an_encoding_can_be_named():
    log = log_of("Wynająć ciężarówki", "cp1250", encoding="Windows-1250")
    assert (log.records[0].fields["what"], log.encoding) == ("Wynająć ciężarówki", "cp1250")


@pytest.mark.parametrize("name", ["klingon", "hex", "idna", "utf-16", "a\0"])
def test_an_unusable_encoding_is_refused(name):
    with pytest.raises(BadInput, match="cp1251"):
        log_of("Rent vans", "ascii", encoding=name)


@pytest.mark.parametrize("torn", [b'{"what": "Caf\xc3', b"\0" * 3, b"\0" * 4096])
def test_a_torn_line_does_not_garble_a_ledger(torn):
    line = '{"id": "A-1", "what": "Café"}\n'.encode()
    reading = read_files({"ledger.jsonl": line + line + torn + b"\n" + line}, Choices())
    assert [line.value["what"] for line in reading.lines] == ["Café"] * 3
    assert len(reading.skipped) == 1


@pytest.mark.parametrize("before", ["", f"Rent vans,{'cheap ' * 50_000}\r\n"], ids=["", "late"])
@pytest.mark.parametrize(
    ("text", "codec"), [("café à midi", "cp1252"), ("Иван", "cp1251"), ("Zoë", "mac-roman")]
)
def test_a_few_words_cannot_be_told_apart_so_the_guess_is_named(text, codec, before):
    log = log_of(before + text, codec)
    (guess,) = guesses(log)
    assert log.encoding.removeprefix("cp").upper() in guess.message
    assert log.records[-1].fields["what"] in guess.source
    named = log_of(before + text, codec, encoding=codec)
    assert (named.records[-1].fields["what"], guesses(named)) == (text, [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("0001-vans.md", "# {}\n\nStatus: accepted\n"),
        ("log.yaml", "- decision: {}\n  status: accepted\n"),
        ("ledger.jsonl", '{{"id": "A-1", "what": "{}"}}\n'),
    ],
)
def test_every_format_names_its_guess(name, text):
    data = text.format(TEXTS["cp1251"]).encode("cp1251")
    (guess,) = guesses(read_files({name: data}, Choices()))
    assert "Windows-1251" in guess.message


def test_an_encoding_named_for_a_folder_leaves_its_unicode_files_alone():
    page = "# Café à midi\n\nStatus: accepted\n"
    files = {"0001-a.md": page.encode("cp1252"), "0002-b.md": page.encode()}
    assert [g.message[:10] for g in guesses(read_files(files, Choices()))] == ["0001-a.md:"]
    log = read_files(files, Choices(encoding="cp1252"))
    assert [record.fields["what"] for record in log.records] == ["Café à midi"] * 2


def test_a_named_encoding_applies_to_a_page():
    page = "# 1. Wynająć ciężarówki\n\n## Status\n\nAccepted\n".encode("cp1250")
    log = read_files({"0001-vans.md": page}, Choices(encoding="cp1250"))
    assert log.records[0].fields["what"] == "Wynająć ciężarówki"
