"""Finds the account, its endpoint and its credentials, from the URL, options and variables."""

import base64
import errno
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from modfs.errors import TransientError
from modfs.settings import parse_switch
from modfs_plugins.rest.connection import Origin
from modfs_plugins.rest.tokens import Tokens, needing_extra
from modfs_plugins.rest.transport import IDLE_TIMEOUT

SCOPE = "https://storage.azure.com/.default"
# What UseDevelopmentStorage=true stands for. The key is the same everywhere, and is published.
DEVELOPMENT = (
    "AccountName=devstoreaccount1;BlobEndpoint=http://127.0.0.1:10000/devstoreaccount1;AccountKey="
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="
)
# Tokens go to the host in a URL, so that must be one of Azure's own.
_HOST = re.compile(
    r"(?P<container>\$?[A-Za-z0-9][A-Za-z0-9_-]{0,254})"
    r"(?:@(?P<account>[A-Za-z0-9-]{1,63})(?P<domain>(?i:(?:\.z[0-9]+|\.privatelink)?\.(?:blob|dfs)"
    r"\.(?:core\.(?:windows\.net|chinacloudapi\.cn|usgovcloudapi\.net)|storage\.azure\.net"
    r"|fabric\.microsoft\.com)))?)?",
    re.ASCII,
)
_VARIABLES = {
    "account_name": ("ACCOUNT_NAME", "ACCOUNT"),
    "account_key": ("ACCOUNT_KEY", "KEY"),
    "sas_token": ("SAS_TOKEN",),
    "tenant_id": ("TENANT_ID",),
    "client_id": ("CLIENT_ID",),
    "client_secret": ("CLIENT_SECRET",),
}


@dataclass(frozen=True)
class AzureOptions:
    account_name: str | None = None
    endpoint_url: str | None = field(default=None, repr=False)
    connection_string: str | None = field(default=None, repr=False)
    account_key: str | None = field(default=None, repr=False)
    sas_token: str | None = field(default=None, repr=False)
    # Any object with azure-identity's get_token.
    credential: Any = field(default=None, repr=False)
    tenant_id: str | None = None
    client_id: str | None = None
    client_secret: str | None = field(default=None, repr=False)
    anonymous: bool = False
    # False, or the path of a CA bundle.
    verify: bool | str = True
    proxy: str | None = field(default=None, repr=False)
    timeout: float = IDLE_TIMEOUT


class Account:
    """At most one of `key`, `sas` and `tokens` is set; none, if anonymous."""

    def __init__(self, host: str, options: AzureOptions) -> None:
        if not (url := _HOST.fullmatch(host)):
            # The text is left out, as it may hold a key.
            raise ValueError(
                "an Azure URL is az://container/path or"
                " abfs://container@account.dfs.core.windows.net/path;"
                " any other host goes in the option endpoint_url"
            )
        self.container, domain = url["container"], (url["domain"] or "").lower()
        sources = list(map(_tidied, _sources(options)))
        names = [url["account"], *(source.account_name for source in sources)]
        self.name = next(filter(None, names), "").lower()
        # One account's secrets are never sent to another.
        sources = [source for source in sources if source.account_name in (None, self.name)]
        endpoint = next(filter(None, (source.endpoint_url for source in sources)), None)
        if not (endpoint or self.name):
            raise ValueError(
                "no Azure storage account is named; set AZURE_STORAGE_ACCOUNT_NAME or"
                " AZURE_STORAGE_CONNECTION_STRING, or write az://container@account/path"
            )
        endpoint = endpoint or f"https://{self.name}{domain or '.blob.core.windows.net'}"
        origin = Origin.of(endpoint)
        self.origin = origin._replace(host=origin.host.replace(".dfs.", ".blob.", 1))
        self.base = urlsplit(endpoint).path.rstrip("/")
        self.named_as_data_lake = ".dfs." in domain + origin.host
        self.key, self.sas = b"", ""
        self.tokens: Tokens | None = None
        self._timeout = options.timeout
        self._choose(next(filter(_has_credentials, sources), options))

    def _choose(self, source: AzureOptions) -> None:
        self._source, self._credential = source, source.credential
        if source.anonymous:
            return
        if source.credential and not hasattr(source.credential, "get_token"):
            raise ValueError(
                "credential must have get_token; text goes in account_key or sas_token"
            )
        if source.account_key and not source.credential:
            if not self.name:
                raise ValueError("an account key needs its account_name")
            try:
                self.key = base64.b64decode(source.account_key.strip(), validate=True)
            except ValueError:
                raise ValueError("the Azure account key is not base64") from None
        elif source.sas_token and not source.credential:
            # A + in a signature is never a space, though people paste it both raw and escaped.
            pairs = dict(parse_qsl(source.sas_token.strip().split("?")[-1].replace("+", "%2B")))
            if "sig" not in pairs:
                raise ValueError("the SAS token has no sig=; a shell may have cut it at an &")
            self.sas = urlencode(pairs, quote_via=quote)
        elif source.client_secret and not (source.tenant_id and source.client_id):
            raise ValueError("an Azure client secret needs its tenant_id and client_id")
        else:
            self.tokens = Tokens(self._fetch, self.origin)

    def _fetch(self) -> tuple[str, float]:
        self._credential = self._credential or self._entra()
        try:
            token = self._credential.get_token(SCOPE)
        except Exception as error:  # a credential of the user's own may raise anything
            reason = f"Azure credentials failed: {error}"
            if type(error).__name__.startswith(("ServiceRequest", "ServiceResponse")):
                raise TransientError(errno.EIO, reason, maybe_applied=False) from None
            if not _has_credentials(self._source):
                reason += " For a public container, use"
                reason += " modfs.configure(options={'az': {'anonymous': True}})"
            raise PermissionError(errno.EACCES, reason) from None
        return token.token, token.expires_on

    def _entra(self) -> Any:
        with needing_extra("azure", "azure-identity"):
            from azure.identity import ClientSecretCredential, DefaultAzureCredential
        source = self._source
        if source.tenant_id and source.client_id and source.client_secret:
            return ClientSecretCredential(source.tenant_id, source.client_id, source.client_secret)
        chosen = {"managed_identity_client_id": source.client_id} if source.client_id else {}
        return DefaultAzureCredential(**chosen)


def _has_credentials(source: AzureOptions) -> bool:
    secret = source.account_key or source.sas_token or source.client_secret
    return bool(secret or source.credential or source.client_id or source.anonymous)


def _sources(options: AzureOptions) -> Iterator[AzureOptions]:
    """In the order in which they count."""
    yield options
    for text in (options.connection_string, _variable("CONNECTION_STRING")):
        if text:
            yield _parse_connection_string(text)
    found: dict[str, Any] = {name: _variable(*names) for name, names in _VARIABLES.items()}
    yield AzureOptions(**found, anonymous=parse_switch(_variable("ANON") or False))


def _variable(*names: str) -> str | None:
    values = (os.environ.get(f"AZURE_STORAGE_{name}", "").strip() for name in names)
    return next(filter(None, values), None)


def _tidied(source: AzureOptions) -> AzureOptions:
    """With the account's name, and any SAS, taken from the endpoint where they are missing."""
    parts = urlsplit((source.endpoint_url or "").strip())
    in_host = re.match(r"([^.]+)\.(?:[^.]+\.)?(?:blob|dfs)\.", parts.hostname or "")
    implied = in_host[1] if in_host else parts.path.strip("/").rpartition("/")[2]
    name = (source.account_name or implied).strip().lower()
    if not re.fullmatch(r"[a-z0-9-]{0,63}", name):
        raise ValueError("an Azure account's name is letters and digits, with no domain")
    return replace(
        source,
        account_name=name or None,
        endpoint_url=parts._replace(query="").geturl(),
        sas_token=source.sas_token or parts.query,
    )


def _parse_connection_string(text: str) -> AzureOptions:
    items = (item.partition("=") for item in text.strip().strip("\"'").split(";"))
    found = {name.strip().lower(): value.strip() for name, _, value in items}
    if found.get("usedevelopmentstorage", "").lower() == "true":
        return _parse_connection_string(DEVELOPMENT)
    name, endpoint = found.get("accountname"), found.get("blobendpoint")
    if not (name or endpoint):
        raise ValueError(
            "the Azure connection string has neither AccountName nor BlobEndpoint;"
            " a shell may have cut it at a ;"
        )
    scheme = found.get("defaultendpointsprotocol", "https").lower()
    suffix = found.get("endpointsuffix", "core.windows.net")
    return AzureOptions(
        account_name=name,
        endpoint_url=endpoint or f"{scheme}://{name}.blob.{suffix}",
        account_key=found.get("accountkey"),
        sas_token=found.get("sharedaccesssignature"),
    )
