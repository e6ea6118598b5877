"""Finds the endpoint and credentials as Google's own tools do, through google-auth."""

import errno
import io
import json
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from modfs import forks
from modfs.errors import TransientError
from modfs_plugins.rest.connection import Origin
from modfs_plugins.rest.tokens import Tokens, needing_extra
from modfs_plugins.rest.transport import IDLE_TIMEOUT

# The narrower storage scopes cannot impersonate an account or sign a URL.
SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


@dataclass(frozen=True)
class GcsOptions:
    endpoint_url: str | None = None
    anonymous: bool = False
    # A google-auth object, the path of a key file, or that file's content.
    credentials: Any = field(default=None, repr=False)
    access_token: str | None = field(default=None, repr=False)
    user_project: str | None = None
    requester_pays: bool = False
    # False, or the path of a CA bundle.
    verify: bool | str = True
    proxy: str | None = field(default=None, repr=False)
    timeout: float = IDLE_TIMEOUT


class Account:
    def __init__(self, options: GcsOptions) -> None:
        self._options = options
        emulator = "" if options.endpoint_url else os.environ.get("STORAGE_EMULATOR_HOST", "")
        if (emulator := emulator.strip()) and "://" not in emulator:
            emulator = f"http://{emulator}"
        self.endpoint = options.endpoint_url or emulator or "https://storage.googleapis.com"
        self.origin = Origin.of(self.endpoint)
        given = options.credentials or options.access_token
        anonymous = options.anonymous or (emulator and not given)
        self.tokens = None if anonymous else Tokens(self._fetch, self.origin)
        self._found: tuple[Any, str | None] | None = None
        self._fetched = False

    def billed_project(self) -> str | None:
        options = self._options
        if options.user_project or not options.requester_pays:
            return options.user_project
        if self.tokens and not options.access_token:
            with _google_auth():
                credentials, project = self._identity()
            if project := getattr(credentials, "quota_project_id", None) or project:
                return project
        raise ValueError("requester_pays needs a project to bill; name it in user_project")

    def signer(self) -> str:
        """The service account in whose name `sign` signs."""
        with _google_auth():
            credentials = None if self._options.access_token else self._identity()[0]
        if not hasattr(credentials, "sign_bytes"):
            raise io.UnsupportedOperation("Only a service account's credentials can sign a URL")
        return str(self._identity()[0].signer_email)

    def sign(self, message: bytes) -> bytes:
        with _google_auth():
            return bytes(self._identity()[0].sign_bytes(message))

    def _fetch(self) -> tuple[str, float]:
        if token := self._options.access_token:
            return token.strip().removeprefix("Bearer "), math.inf
        with _google_auth():
            from google.auth.transport.requests import Request

            credentials = self._identity()[0]
            # One that was handed over with a token may have no means to get another.
            if self._fetched or not credentials.valid:
                credentials.refresh(partial(Request(), timeout=self._options.timeout))
        self._fetched = True
        expiry = credentials.expiry
        return credentials.token, expiry.replace(tzinfo=UTC).timestamp() if expiry else math.inf

    def _identity(self) -> tuple[Any, str | None]:
        """The credentials, and their project."""
        if self._found is None:
            with forks.setup_lock:
                self._found = self._found or _load(self._options.credentials)
        return self._found


def _load(given: Any) -> tuple[Any, str | None]:
    # google-auth is only partly typed, which import_module keeps out of the type check.
    if given is None:
        credentials, project = import_module("google.auth").default(SCOPES)
        return credentials, project
    if isinstance(given, str | os.PathLike | Mapping):
        given = _from_key(_key_of(given))
    scoped = import_module("google.auth.credentials").with_scopes_if_required(given, SCOPES)
    return scoped, getattr(given, "project_id", None)


def _from_key(key: Any) -> Any:
    # Other kinds name URLs to call and programs to run, so they must come as an object.
    match key:
        case {"type": "service_account"}:
            module = import_module("google.oauth2.service_account")
            return module.Credentials.from_service_account_info(key)
        case {"type": "authorized_user"}:
            module = import_module("google.oauth2.credentials")
            return module.Credentials.from_authorized_user_info(key)
    raise ValueError(
        "credentials takes the key of a service account or a user; give any other kind as a"
        " google-auth object, or in GOOGLE_APPLICATION_CREDENTIALS"
    )


def _key_of(given: "str | os.PathLike[str] | Mapping[str, Any]") -> Any:
    if isinstance(given, Mapping):
        return dict(given)
    try:
        text = os.fspath(given)
        return json.loads(
            text if text.lstrip()[:1] == "{" else Path(text).expanduser().read_bytes()
        )
    except (OSError, ValueError) as error:
        # The text is left out, as it may be a secret. An OSError would read as the object's.
        reason = getattr(error, "strerror", None) or "it is not JSON"
        raise ValueError(f"the key file in the option credentials is unusable: {reason}") from None


@contextmanager
def _google_auth() -> Iterator[None]:
    """Turns google-auth's absence, and its errors, into modfs's."""
    with needing_extra("gcs", "google-auth"):
        from google.auth import exceptions

        try:
            yield
        except exceptions.GoogleAuthError as error:
            reason = f"Google credentials failed: {error.args[0] if error.args else error}"
            if error.retryable or isinstance(error, exceptions.TransportError):
                raise TransientError(errno.EIO, reason, maybe_applied=False) from None
            if isinstance(error, exceptions.DefaultCredentialsError):
                reason += " For a public bucket, use"
                reason += " modfs.configure(options={'gs': {'anonymous': True}})"
            raise PermissionError(errno.EACCES, reason) from None
