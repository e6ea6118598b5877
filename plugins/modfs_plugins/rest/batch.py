"""Many deletes in one multipart/mixed request, as Google and Azure take them."""

import errno
import io
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from modfs.errors import TransientError
from modfs_plugins.rest.replies import MAX_REPLY
from modfs_plugins.rest.transport import Response

_BOUNDARY = re.compile(r'boundary="?([^";\s]+)')
_STATUS = re.compile(rb"^HTTP/1\.[01] (\d{3})", re.MULTILINE)
_NUMBER = re.compile(rb"^content-id: *<?(?:response-)? ?(\d{1,6})", re.MULTILINE | re.IGNORECASE)


def delete_batch(
    paths: Sequence[str],
    request_for: Callable[[str], tuple[str, Mapping[str, str]]],
    post: Callable[[dict[str, str], bytes], Response],
    error_of: Callable[[int, bytes], OSError],
) -> dict[str, OSError]:
    """The errors by path. `request_for` gives a path's target and headers."""
    boundary = f"batch_{os.urandom(16).hex()}"
    body = _encode(boundary, map(request_for, paths))
    try:
        response = post({"content-type": f"multipart/mixed; boundary={boundary}"}, body)
    except TransientError:
        raise
    except OSError as error:
        # A credential may be good for single deletes only. If not, each of them will say why.
        raise io.UnsupportedOperation(f"The batch was refused: {error.strerror}") from error
    answers = _decode(response)
    if answers.keys() != set(range(len(paths))):
        raise io.UnsupportedOperation("The store did not answer each delete of the batch")
    return {
        paths[number]: error_of(status, text)
        for number, (status, text) in answers.items()
        if status >= 300 and status != 404
    }


def _encode(boundary: str, requests: Iterable[tuple[str, Mapping[str, str]]]) -> bytes:
    lines = []
    for number, (target, headers) in enumerate(requests):
        lines += [f"--{boundary}", "Content-Type: application/http"]
        lines += ["Content-Transfer-Encoding: binary", f"Content-ID: {number}", ""]
        lines += [f"DELETE {target} HTTP/1.1", *(f"{n}: {v}" for n, v in headers.items()), ""]
    return "\r\n".join([*lines, f"--{boundary}--", ""]).encode()


def _decode(response: Response) -> dict[int, tuple[int, bytes]]:
    """The status and body of each answer, by the number of its request."""
    content = response.content(MAX_REPLY)
    boundary = _BOUNDARY.search(response.headers.get("content-type", ""))
    if not boundary:
        raise TransientError(errno.EPROTO, "The store's reply is not a batch")
    answers = {}
    for place, part in enumerate(content.split(b"--" + boundary[1].encode())[1:-1]):
        if status := _STATUS.search(part):
            number = _NUMBER.search(part, 0, status.start())
            text = part[status.end() :].partition(b"\r\n\r\n")[2].strip()
            answers[int(number[1]) if number else place] = int(status[1]), text
    return answers
