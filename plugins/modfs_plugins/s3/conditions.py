"""Finds out whether a store enforces a write's condition. Some that imitate S3 ignore it."""

import errno
import io
import os
import threading
from collections.abc import Callable, Mapping

from modfs.backend import WriteOptions
from modfs.errors import FileChangedError, TransientError
from modfs_plugins.rest.objects import condition_headers
from modfs_plugins.s3.client import Client
from modfs_plugins.s3.objects import PROBE, completion, receipt

_FALSE = {"if-match": f'"{"0" * 32}"', "if-none-match": "*"}


class Conditions:
    """Each kind of write is tried once, with a false condition, on an empty object of its own."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._trusted = client.on_aws or client.options.trust_conditions
        self._lock = threading.Lock()
        self._enforced: dict[tuple[str, bool], bool] = {}
        self._matches_missing_keys = False

    def require(self, key: str, options: WriteOptions, in_parts: bool) -> None:
        """Raises unless the store would enforce the condition, if there is one."""
        for header in () if self._trusted else condition_headers(options):
            if not self._is_enforced(key, header, in_parts):
                raise io.UnsupportedOperation(
                    f"This store ignores {header.title()}{' on a large file' * in_parts},"
                    " so the write could replace someone else's"
                )

    def require_of_copy(self, options: WriteOptions) -> None:
        """Stores that heed conditions elsewhere ignore them here. The core then streams."""
        if not self._client.on_aws and condition_headers(options):
            raise io.UnsupportedOperation("A copy on this server cannot be conditional")

    def headers(self, key: str, options: WriteOptions) -> dict[str, str]:
        """For the request that publishes the file."""
        if self._matches_missing_keys and options.if_version is not None:
            try:
                self._client.send("HEAD", key, None, self._client.options.key_headers).close()
            except TransientError as error:
                error.maybe_applied = False
                raise
        return condition_headers(options)

    def _is_enforced(self, key: str, header: str, in_parts: bool) -> bool:
        if (header, in_parts) not in self._enforced:
            # Bounded, or in an outage each thread would wait out the timeouts of all before it.
            if not self._lock.acquire(timeout=(wait := self._client.options.timeout)):
                raise TransientError("The store does not answer", maybe_applied=False, waited=wait)
            try:
                if (header, in_parts) not in self._enforced:
                    self._enforced[header, in_parts] = self._probe(key, header, in_parts)
            finally:
                self._lock.release()
        return self._enforced[header, in_parts]

    def _probe(self, beside: str, header: str, in_parts: bool) -> bool:
        # In the same directory, as credentials may be good for only that.
        key = f"{beside[: beside.rfind('/') + 1]}{PROBE}{os.urandom(8).hex()}"
        write, false = self._complete if in_parts else self._put, {header: _FALSE[header]}
        try:
            if header == "if-match" and not _refuses(write, key, false):
                self._matches_missing_keys = True
            else:
                self._put(key, {})
            return _refuses(write, key, false)
        except TransientError as error:
            error.maybe_applied = False  # the user's own write has not been sent
            raise
        except PermissionError as error:
            reason = (
                f"Could not check that the store enforces {header.title()} (the option"
                f" trust_conditions skips the check): {error.strerror}"
            )
            raise PermissionError(errno.EACCES, reason) from error
        finally:
            self._remove(key)

    def _put(self, key: str, condition: Mapping[str, str]) -> None:
        headers = {**self._client.options.creation_headers, **condition}
        self._client.send("PUT", key, None, headers).close()

    def _complete(self, key: str, condition: Mapping[str, str]) -> None:
        client, options = self._client, self._client.options
        begun = client.document("POST", key, {"uploads": ""}, options.creation_headers)
        query = {"uploadId": begun.findtext("{*}UploadId") or ""}
        try:
            part = client.send("PUT", key, query | {"partNumber": "1"}, options.key_headers, b"?")
            part.close()
            body = completion([receipt(1, part.headers.get("etag"), None)])
            client.document("POST", key, query, {**options.key_headers, **condition}, body)
        except BaseException:
            self._remove(key, query)
            raise

    def _remove(self, key: str, query: Mapping[str, str] | None = None) -> None:
        for _ in range(3):
            try:
                self._client.send("DELETE", key, query).close()
            except OSError as error:
                if isinstance(error, TransientError) and not error.waited:
                    continue
            return


def _refuses(
    write: Callable[[str, Mapping[str, str]], None], key: str, condition: Mapping[str, str]
) -> bool:
    try:
        write(key, condition)
    except (FileChangedError, FileNotFoundError):
        return True
    return False
