"""Refuses a body that is too large before anything reads it."""

from io import BytesIO

from django.http import HttpRequest

from decisions import limits
from decisions.errors import BadInput, NotSignedIn, Refusal, TooLarge

BODY_TOO_LARGE = f"Send at most {limits.REQUEST_BYTES:,} bytes of body."
_UPLOAD_TOO_LARGE = f"Upload at most {limits.UPLOAD_BYTES // 2**20} MB at once: send it in parts."
_PIECE = 2**16


class _LengthRequired(Refusal):
    status = 411


def require_bounded_body(request: HttpRequest) -> None:
    if declared := request.META.get("CONTENT_LENGTH"):
        try:
            size = int(declared)
        except ValueError:
            size = -1
        if size < 0:
            raise BadInput("'Content-Length' must be a number of bytes.")
        _require_within_limit(request, size)
    elif "HTTP_TRANSFER_ENCODING" in request.META:
        _gather_chunks(request)


def _require_within_limit(request: HttpRequest, size: int) -> None:
    if size <= limits.REQUEST_BYTES:
        return
    if request.content_type != "multipart/form-data" or request.path_info.startswith("/api/"):
        raise TooLarge(BODY_TOO_LARGE)
    if size > limits.UPLOAD_BYTES:
        raise TooLarge(_UPLOAD_TOO_LARGE)
    if not request.user.is_authenticated:
        raise NotSignedIn("Sign in, then upload it again.")


def _gather_chunks(request: HttpRequest) -> None:
    """Django would take a body without a length to be empty."""
    if not request.META.get("wsgi.input_terminated"):
        raise _LengthRequired("Send the body with a 'Content-Length'.")
    body = BytesIO()
    try:
        while piece := request.META["wsgi.input"].read(_PIECE):
            body.write(piece)
            _require_within_limit(request, body.tell())
    except OSError:
        raise BadInput("The body was cut off, or its chunks are malformed.") from None
    request.META["CONTENT_LENGTH"] = str(body.tell())
    body.seek(0)
    vars(request)["_stream"] = body
