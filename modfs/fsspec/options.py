"""Turns the `storage_options` of s3fs, gcsfs and adlfs into the options of modfs's plugins.

A name that is not theirs passes through, so each plugin takes its own and refuses the rest.
"""

import inspect
import os
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

from modfs.settings import parse_switch

Options = dict[str, Any]

# These tune buffers, caches, pools and retries. modfs has its own, and no result depends on them.
TUNING = frozenset({
    "assume_container_exists", "batch_size", "block_size", "blocksize", "cache_options",
    "cache_regions", "cache_timeout", "cache_type", "check_connection", "chunksize",
    "consistency", "default_block_size", "default_cache_type", "default_fill_cache",
    "default_location", "fill_cache", "listings_expiry_time", "local_expiry_check",
    "max_concurrency", "max_paths", "secure_serialize", "socket_timeout", "use_listings_cache",
})  # fmt: skip
_BOTOCORE_TUNING = frozenset({
    "connect_timeout", "connector_args", "max_pool_connections", "parameter_validation",
    "request_checksum_calculation", "response_checksum_validation", "retries", "tcp_keepalive",
    "user_agent_extra",
})  # fmt: skip
# Each of these says who is asking. One that is given displaces all that were configured.
IDENTITY = frozenset({
    "access_key_id", "access_token", "account_key", "anonymous", "client_id", "client_secret",
    "connection_string", "credential", "credentials", "profile", "sas_token",
    "secret_access_key", "session_token", "tenant_id",
})  # fmt: skip

_S3FS = {
    "anon": "anonymous",
    "aws_access_key_id": "access_key_id",
    "aws_secret_access_key": "secret_access_key",
    "aws_session_token": "session_token",
    "fixed_upload_size": "equal_parts",
    "key": "access_key_id",
    "password": "secret_access_key",
    "read_timeout": "timeout",
    "region_name": "region",
    "secret": "secret_access_key",
    "token": "session_token",
    "username": "access_key_id",
}
_S3_WRITE_SETTINGS = {
    "ACL": "acl",
    "SSECustomerKey": "sse_customer_key",
    "SSEKMSKeyId": "sse_kms_key_id",
    "ServerSideEncryption": "server_side_encryption",
    "StorageClass": "storage_class",
}
_S3_WRITE_HEADERS = {
    "BucketKeyEnabled": "x-amz-server-side-encryption-bucket-key-enabled",
    "CacheControl": "cache-control",
    "ContentDisposition": "content-disposition",
    "ContentEncoding": "content-encoding",
    "ContentLanguage": "content-language",
    "SSEKMSEncryptionContext": "x-amz-server-side-encryption-context",
    "Tagging": "x-amz-tagging",
}
_PER_FILE = {
    "ContentType": "content_type",
    "Metadata": "metadata",
    **{name: name for name in ("content_type", "if_version", "metadata", "size_hint")},
}


def given(options: Mapping[str, Any] | None) -> Options:
    """Without tuning, and without the None that stands for "the default"."""
    pairs = (options or {}).items()
    return {name: value for name, value in pairs if value is not None and name not in TUNING}


def from_s3fs(options: Options) -> Options:
    _refuse(options, "s3fs", session="pass its profile or its keys")
    client, config = given(options.pop("client_kwargs", {})), options.pop("config_kwargs", {})
    extra = given(options.pop("s3_additional_kwargs", {}))
    if "config" in client:
        raise ValueError("modfs cannot honour client_kwargs['config']; use config_kwargs")
    # botocore ignores use_ssl when it is given an endpoint, and AWS itself is only asked over TLS.
    options.pop("use_ssl", None), client.pop("use_ssl", None)
    pairs = [*options.items(), *client.items(), *_from_botocore(given(config))]
    return _renamed([*pairs, *_from_s3_arguments(extra)], _S3FS)


def _from_s3_arguments(arguments: Options) -> Iterable[tuple[str, Any]]:
    headers = {}
    for name, value in arguments.items():
        if name in _S3_WRITE_SETTINGS:
            yield _S3_WRITE_SETTINGS[name], value
        elif name in _S3_WRITE_HEADERS:
            headers[_S3_WRITE_HEADERS[name]] = str(value).lower() if type(value) is bool else value
        elif name == "RequestPayer":
            yield "requester_pays", True
        # These two follow from the key.
        elif name not in ("SSECustomerAlgorithm", "SSECustomerKeyMD5"):
            raise ValueError(f"modfs cannot honour s3_additional_kwargs[{name!r}]")
    if headers:
        yield "write_headers", headers


def _from_botocore(config: Options) -> Iterable[tuple[str, Any]]:
    for name, value in config.items():
        if name in ("region_name", "read_timeout"):
            yield name, value
        elif name == "s3" and value.keys() <= {"addressing_style"}:
            yield from value.items()
        elif name == "signature_version" and type(value).__name__ == "UNSIGNED":
            yield "anonymous", True
        elif name == "proxies" and len(set(value.values())) == 1:
            yield "proxy", next(iter(value.values()))
        elif name not in _BOTOCORE_TUNING and (name, value) != ("signature_version", "s3v4"):
            raise ValueError(f"modfs cannot honour config_kwargs[{name!r}]")


def from_gcsfs(options: Options) -> Options:
    _refuse(options, "gcsfs", session_kwargs="use proxy, verify and timeout")
    if options.pop("access", "full_control") not in ("full_control", "read_write"):
        raise ValueError("modfs cannot honour gcsfs's access; use credentials that can only read")
    project, payer = options.pop("project", None), options.pop("requester_pays", False)
    if payer:
        project = payer if isinstance(payer, str) else project
        options |= {"user_project": project} if project else {"requester_pays": True}
    if "token" in options:
        options |= _from_gcsfs_token(options.pop("token"))
    if "requests_timeout" in options:
        options["timeout"] = options.pop("requests_timeout")
    return _renamed(options.items(), {"anon": "anonymous"})


def _from_gcsfs_token(token: Any) -> Options:
    if not isinstance(token, str):
        return {"credentials": token}
    if token in ("browser", "cache"):
        raise ValueError(
            f"modfs cannot honour token={token!r}; run gcloud auth application-default login"
        )
    if token in ("anon", "google_default"):
        return {"anonymous": token == "anon"}
    if token == "cloud":
        return {"credentials": import_module("google.auth.compute_engine").Credentials()}
    is_key = token.endswith(".json") or token.lstrip()[:1] in "{/~" or os.path.exists(token)
    return {"credentials" if is_key else "access_token": token}


def from_adlfs(options: Options) -> Options:
    _refuse(options, "adlfs", request_session="use proxy, verify and timeout")
    if options.pop("location_mode", "primary") != "primary":
        raise ValueError("modfs cannot honour location_mode; name the secondary in endpoint_url")
    # adlfs's `timeout` is the server's; only its `read_timeout` is about a silent connection.
    options.pop("timeout", None), options.pop("connection_timeout", None)
    if host := options.pop("account_host", None):
        options["endpoint_url"] = host if "://" in host else f"https://{host}"
    if isinstance(options.get("credential"), str):
        secret = options.pop("credential")
        options["sas_token" if "sig=" in secret else "account_key"] = secret
    elif inspect.iscoroutinefunction(getattr(options.get("credential"), "get_token", None)):
        raise ValueError("modfs takes a credential from azure.identity, not azure.identity.aio")
    return _renamed(options.items(), {"anon": "anonymous", "read_timeout": "timeout"})


def for_writing(arguments: Mapping[str, Any]) -> Options:
    """The arguments of one write. Dropping one, such as an ACL or a key, could expose the file."""
    wanted = given(arguments)
    if unknown := wanted.keys() - _PER_FILE.keys():
        raise ValueError(
            f"modfs cannot honour {min(unknown)!r} for one file; it takes {', '.join(_PER_FILE)}."
            " Encryption, ACL and storage class go in storage_options."
        )
    return _renamed(wanted.items(), _PER_FILE)


def _refuse(options: Options, library: str, **advice: str) -> None:
    for name, instead in advice.items():
        if options.pop(name, None):
            raise ValueError(f"modfs cannot honour {library}'s {name}; {instead}")


def _renamed(pairs: Iterable[tuple[str, Any]], names: Mapping[str, str]) -> Options:
    found: Options = {}
    for name, value in pairs:
        ours = names.get(name, name)
        if ours in ("anonymous", "equal_parts", "requester_pays"):
            value = parse_switch(value)  # FSSPEC_* variables give text
        if found.setdefault(ours, value) != value:
            raise ValueError(f"{name} contradicts another option that also sets {ours}")
    return found
