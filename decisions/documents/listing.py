from decisions.documents.standing import standings
from decisions.models import Document, Project


def documents_of(project: Project) -> list[tuple[Document, str]]:
    """Each with its standing, by path, removed ones last. Their text is not loaded."""
    found = project.documents.select_related("current").defer("current__text")
    documents = list(found.order_by("removed", "path"))
    standing = standings(documents)
    return [(document, standing[document.path]) for document in documents]


def standing_in(project: Project, document: Document) -> str:
    fields = ("project", "path", "status", "doc_type", "supersedes", "removed")
    return standings(list(project.documents.only(*fields)))[document.path]
