"""The languages that a project can choose, with their stemmers and default stopwords."""

from pathlib import Path

LANGUAGES = {
    "en": "english",
    "zh": "chinese",
    "da": "danish",
    "nl": "dutch",
    "fi": "finnish",
    "fr": "french",
    "de": "german",
    "el": "greek",
    "it": "italian",
    "ja": "japanese",
    "ko": "korean",
    "no": "norwegian",
    "pt": "portuguese",
    "ru": "russian",
    "es": "spanish",
    "sv": "swedish",
    "tr": "turkish",
}
_CODES = {name: code for code, name in LANGUAGES.items()}
# These match by character pairs; the Latin words among them are mostly English.
_UNSTEMMED = {"zh", "ja", "ko"}
_STOPWORDS = Path(__file__).parent / "stopwords"


def language_code(language: str) -> str:
    """A language may be given by its code or its English name."""
    return _CODES.get(language, language)


def stemmer_name(language: str) -> str:
    code = language_code(language)
    return "english" if code in _UNSTEMMED else LANGUAGES[code]


def default_stopwords(language: str = "en") -> list[str]:
    code = language_code(language)
    files = [code, "en"] if code in _UNSTEMMED else [code]
    return sorted(
        {word for name in files for word in (_STOPWORDS / f"{name}.txt").read_text("utf-8").split()}
    )
