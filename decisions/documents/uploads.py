"""Uploads from a browser, as new documents or as revisions of existing ones.

A file named like an existing document waits until the user says which of the two it is.
"""

import json
import re
import time
from collections.abc import Collection, Container, Mapping, Sequence
from itertools import count, pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

from django.contrib.auth.models import User

from decisions import limits
from decisions.documents.metadata import parse_metadata
from decisions.documents.store import SUFFIXES, clean_path, clean_text, find_document, save_document
from decisions.errors import BadInput, Stale
from decisions.imports.formats.conversion import CONVERTED_SUFFIXES, convert_file, markdown_name
from decisions.imports.formats.encodings import describe_guess, encoding_in_batch, guessed_encoding
from decisions.imports.formats.records import Remark
from decisions.ledger.lock import locked
from decisions.models import Document, Project, Upload
from decisions.search.tokens import words

NEW = 0  # the `seen` revision for a document that does not exist yet
_NUMBER_CHARS = len(" (10000)")
# How people and browsers name a later version: "PRD v2", "PRD_final", "PRD (1)", "Copy of PRD".
_STAGE = "final|draft|copy|latest|new|updated|revised"
_VERSION = r"(?:v|ver|version|rev|revision|draft|copy)[ ._-]?[0-9]++(?:[._][0-9]++)*+"
_VERSION_MARK = re.compile(
    rf"^copy of |(?<=[^ ._-])(?:[ ._-]++(?:{_VERSION}|{_STAGE})|v[0-9]++"
    rf"| ?\((?:[0-9]++|{_VERSION}|{_STAGE})\))$"
)

# The thread's CPU time allowed for converting all the Word and HTML files of one upload.
CONVERTING_SECONDS = 20.0
_COMPARED_CHARS = 20_000


def save_revision(
    project: Project, path: str, text: str, *, seen: int, user: User | None
) -> tuple[Document, bool]:
    """As `save_document`, unless someone has saved other text since revision `seen`."""
    path, text = clean_path(path), clean_text(text)
    with locked(project):
        document = project.documents.filter(path=path, removed=False).first()
        last = document.current if document else None
        if last and last.number != seen and last.text != text:
            raise Stale(
                f"{last.recorded_by or 'Someone'} saved revision {last.number} of {path} in the "
                "meantime, so yours was not saved. Read theirs before you replace it."
            )
        return save_document(project, path, text, user=user)


class DocumentMatcher:
    """Finds the document that a file may be a revision of."""

    def __init__(self, project: Project, *, reserved: Collection[str] = ()) -> None:
        documents = list(project.documents.select_related("current").defer("current__text"))
        self._at = {each.path: each for each in documents if not each.removed}
        self._taken = {path.casefold() for path in (*(d.path for d in documents), *reserved)}
        others = [self._at[path] for path in self._at.keys() - set(reserved)]
        others.sort(key=lambda each: (each.path.count("/"), each.path), reverse=True)
        self._similar = {_key(PurePosixPath(each.path).name): each for each in others}
        self._similar |= {_key(each.path): each for each in others}
        self._titled = {(_key(PurePosixPath(each.path).name), each.title): each for each in others}
        # Among several versions of one document, the one that was saved last is offered.
        others.sort(key=lambda each: each.current_id or 0)
        self._versions = {_unversioned(PurePosixPath(each.path).name): each for each in others}
        self._versions |= {_unversioned(each.path): each for each in others}

    def of(self, path: str, title: str) -> Document | None:
        """A browser sends a single file without its folder, so a bare name matches in any."""
        namesake = self._at.get(path) or self._titled.get((_key(path), title))
        return namesake or self._similar.get(_key(path)) or self._versions.get(_unversioned(path))

    def free_path(self, path: str) -> str:
        free = _unused_path(path, self._taken)
        self._taken.add(free.casefold())
        return free


def are_alike(old: str, new: str) -> bool:
    """Whether two texts share half of their word pairs. Sharing only a template is not enough."""
    before, after = (set(pairwise(words(text[:_COMPARED_CHARS]))) for text in (old, new))
    return len(before & after) > (len(before) + len(after)) / 4


def _key(path: str) -> str:
    return path.casefold().rpartition(".")[0]


def _unversioned(path: str) -> tuple[str, str]:
    """The folder, and the name without its version marks."""
    folder, _, name = _key(path).rpartition("/")
    while (shorter := _VERSION_MARK.sub("", name)) != name:
        name = shorter
    return folder, re.sub(r"[ _-]+", " ", name)


def _unused_path(path: str, taken: Container[str]) -> str:
    """`taken` is in lower case."""
    stem, _, suffix = path.rpartition(".")
    stem = stem[: limits.PATH_CHARS - _NUMBER_CHARS - len(suffix) - 1]
    numbered = (f"{stem} ({number}).{suffix}" for number in count(2))
    while path.casefold() in taken:
        path = next(numbered)
    return path


class Question(NamedTuple):
    """Whether a file is the next revision of the document at `path`."""

    name: str
    text: str
    path: str
    seen: int
    other_path: str  # where it goes if it is not
    title: str = ""
    existing_title: str = ""
    is_alike: bool = False


class Uploaded(NamedTuple):
    changed: int
    unchanged: int
    skipped: list[Remark]
    questions: list[Question]
    notes: Sequence[Remark] = ()  # what was guessed or left out in the files that were read


def read_file(name: str, data: bytes, encoding: str = "") -> tuple[str, str, list[str]]:
    """A file's path and text as a document, and notes on what was guessed or left out."""
    if not name.lower().endswith(SUFFIXES + CONVERTED_SUFFIXES):
        raise BadInput("Only Word (.docx), HTML, Markdown and text files can be read.")
    text, notes = convert_file(name, data, encoding)
    path, text = clean_path(markdown_name(name)), clean_text(text)
    if not text and markdown_name(name) != name:
        raise BadInput("It has no text. Text in images cannot be read.")
    if not encoding and (codec := guessed_encoding(data)):
        notes.append(describe_guess(codec))
    return path, text, notes


def upload_files(
    project: Project, files: Mapping[str, bytes], *, user: User | None, encoding: str = ""
) -> Uploaded:
    read, skipped, notes = _read_files(files, encoding)
    changed, questions = 0, []
    with locked(project):
        matcher = DocumentMatcher(project, reserved=list(read))
        for path, (name, text) in read.items():
            title = parse_metadata(path, text)["title"]
            document = matcher.of(path, title)
            if document is None or document.current is None:
                save_revision(project, path, text, seen=NEW, user=user)
                changed += 1
            elif document.current.text != text:
                other = matcher.free_path(path) if path == document.path else path
                question = Question(name, text, document.path, NEW, other, title)
                questions.append(_compared_with(document, question))
    return Uploaded(changed, len(read) - changed - len(questions), skipped, questions, notes)


def _read_files(
    files: Mapping[str, bytes], encoding: str
) -> tuple[dict[str, tuple[str, str]], list[Remark], list[Remark]]:
    read, taken, skipped, notes = {}, set[str](), [], []
    deadline = time.thread_time() + CONVERTING_SECONDS
    # Markdown first, so that it keeps its name beside a Word file of the same one.
    for name in sorted(files, key=lambda name: markdown_name(name) != name):
        try:
            if markdown_name(name) != name and time.thread_time() > deadline:
                raise BadInput("There was too much to convert at once: upload this one separately.")
            data = files[name]
            path, text, found = read_file(name, data, encoding_in_batch(data, encoding))
        except BadInput as refusal:
            skipped.append(Remark(name, str(refusal)))
            continue
        path = _unused_path(path, taken) if path in read else path
        taken.add(path.casefold())
        read[path] = name, text
        notes += [Remark(name, note) for note in found]
    return read, skipped, notes


def save_questions(project: Project, questions: Sequence[Question]) -> Upload:
    return project.uploads.create(name="documents", archive=json.dumps(questions).encode())


def _saved_questions(upload: Upload) -> list[Question]:
    return [Question(*each) for each in json.loads(bytes(upload.archive))]


def apply_answers(upload: Upload, answers: Mapping[int, str], *, user: User | None) -> Uploaded:
    """Each answer is "revision", "other" or "skip". A stale one is asked again."""
    project, changed, unchanged, skipped, again = upload.project, 0, 0, [], []
    with locked(project):
        for index, question in enumerate(_saved_questions(upload)):
            if answers.get(index) not in ("revision", "other"):
                continue
            is_revision = answers[index] == "revision"
            path, seen = (
                (question.path, question.seen) if is_revision else (question.other_path, NEW)
            )
            try:
                is_new = save_revision(project, path, question.text, seen=seen, user=user)[1]
            except Stale as refusal:
                skipped.append(Remark(question.name, str(refusal)))
                again.append(_refreshed_question(project, question, path))
            else:
                changed, unchanged = changed + is_new, unchanged + (not is_new)
    return Uploaded(changed, unchanged, skipped, again)


def _refreshed_question(project: Project, question: Question, path: str) -> Question:
    other = DocumentMatcher(project).free_path(path)
    return _compared_with(find_document(project, path), question._replace(other_path=other))


def _compared_with(document: Document, question: Question) -> Question:
    latest = document.current
    return question._replace(
        path=document.path,
        seen=latest.number if latest else NEW,
        existing_title=document.title,
        is_alike=bool(latest and are_alike(latest.text, question.text)),
    )
