"""Finds the endpoint, region and credentials as other AWS tools do, through botocore."""

import errno
import os
from dataclasses import dataclass, field

import botocore.session
from botocore.configprovider import ConfiguredEndpointProvider
from botocore.credentials import Credentials, ReadOnlyCredentials
from botocore.exceptions import BotoCoreError, ClientError

from modfs import forks
from modfs_plugins.rest.transport import IDLE_TIMEOUT


@dataclass(frozen=True)
class S3Options:
    endpoint_url: str | None = None
    region: str | None = None
    profile: str | None = None
    access_key_id: str | None = field(default=None, repr=False)
    secret_access_key: str | None = field(default=None, repr=False)
    session_token: str | None = field(default=None, repr=False)
    anonymous: bool = False
    addressing_style: str | None = None
    # False, or the path of a CA bundle.
    verify: bool | str = True
    proxy: str | None = field(default=None, repr=False)
    timeout: float = IDLE_TIMEOUT


class Account:
    def __init__(self, options: S3Options) -> None:
        if bool(options.access_key_id) != bool(options.secret_access_key):
            raise ValueError("give both access_key_id and secret_access_key, or neither")
        self._options = options
        self._session = session = botocore.session.Session(profile=options.profile)
        self._credentials: Credentials | None = None
        try:
            profile = session.get_scoped_config()
        except BotoCoreError as error:
            raise ValueError(f"the AWS configuration cannot be used: {error}") from None
        # botocore itself ignores AWS_REGION, which every other AWS SDK reads first.
        region = options.region or os.environ.get("AWS_REGION")
        self.region: str = region or session.get_config_variable("region") or "us-east-1"
        self.endpoint_url = options.endpoint_url
        if not self.endpoint_url and not session.get_config_variable(
            "ignore_configured_endpoint_urls"
        ):
            provider = ConfiguredEndpointProvider(session.full_config, profile, "s3")
            self.endpoint_url = provider.provide()
        s3_section = session.get_config_variable("s3") or {}
        self.addressing_style: str = (
            options.addressing_style or s3_section.get("addressing_style") or "auto"
        )
        bundle = session.get_config_variable("ca_bundle") or os.environ.get("REQUESTS_CA_BUNDLE")
        self.verify: bool | str = bundle if options.verify is True and bundle else options.verify

    def credentials(self) -> ReadOnlyCredentials | None:
        """None if anonymous. Asked for each request, so that botocore can renew them in time."""
        if self._options.anonymous:
            return None
        try:
            return (self._credentials or self._find()).get_frozen_credentials()
        except (BotoCoreError, ClientError) as error:
            raise PermissionError(errno.EACCES, f"AWS credentials failed: {error}") from None

    def _find(self) -> Credentials:
        options = self._options
        with forks.setup_lock:
            if options.access_key_id and options.secret_access_key:
                self._credentials = Credentials(
                    options.access_key_id, options.secret_access_key, options.session_token
                )
            self._credentials = self._credentials or self._session.get_credentials()
        if self._credentials is None:
            raise PermissionError(
                errno.EACCES,
                "No AWS credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or"
                " AWS_PROFILE; for a public bucket, use"
                " modfs.configure(options={'s3': {'anonymous': True}})",
            )
        return self._credentials
