"""Turns S3's error replies into errors."""

import errno
import io
from typing import NamedTuple
from xml.etree.ElementTree import Element

from modfs.errors import TransientError
from modfs_plugins.rest.replies import parse_xml, status_error
from modfs_plugins.rest.transport import Response

# For errors that come inside a 200, or with a status that does not say what they mean.
_STATUS_OF_CODE = {
    "InternalError": 500,
    "RequestTimeout": 408,
    "SlowDown": 503,
    "ServiceUnavailable": 503,
    "PreconditionFailed": 412,
    "NoSuchKey": 404,
    "AccessDenied": 403,
}
_MEANINGS: dict[str, tuple[type[OSError], int]] = {
    "EntityTooLarge": (OSError, errno.EFBIG),
    "ExpiredToken": (PermissionError, errno.EACCES),
    "InvalidToken": (PermissionError, errno.EACCES),
    "KeyTooLongError": (OSError, errno.ENAMETOOLONG),
    "NotImplemented": (io.UnsupportedOperation, errno.ENOTSUP),
}
# The request changed nothing, and the same one may work.
_WORTH_REPEATING = {
    "BadDigest": errno.EIO,
    "ConditionalRequestConflict": errno.EAGAIN,
    "IncompleteBody": errno.EIO,
    "XAmzContentChecksumMismatch": errno.EIO,
    "XAmzContentSHA256Mismatch": errno.EIO,
}
_WRONG_REGION = ("AuthorizationHeaderMalformed", "IllegalLocationConstraintException", "")


class Refusal(NamedTuple):
    error: OSError
    # The request may have gone to the wrong region; the right one, if the reply names it.
    misdirected: bool
    region: str | None


def refusal_of(response: Response) -> Refusal:
    try:
        body = parse_xml(response.content(1 << 20))
    except OSError:  # a HEAD, or a proxy's own page
        body = Element("Error")
    status, code = response.status, body.findtext("{*}Code") or ""
    return Refusal(
        error_of(body, status),
        status in (301, 302, 307) or (status == 400 and code in _WRONG_REGION),
        response.headers.get("x-amz-bucket-region") or body.findtext("{*}Region"),
    )


def error_of(element: Element, status: int) -> OSError:
    code, message = element.findtext("{*}Code") or "", element.findtext("{*}Message") or ""
    error = status_error(_STATUS_OF_CODE.get(code, status), code, message)
    if code in _WORTH_REPEATING:
        return TransientError(_WORTH_REPEATING[code], error.strerror, maybe_applied=False)
    if code in _MEANINGS:
        kind, number = _MEANINGS[code]
        return kind(number, error.strerror)
    return error
