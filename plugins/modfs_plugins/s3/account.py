"""Finds the endpoint, region and credentials as other AWS tools do, through botocore."""

import errno
import os
import re

import botocore.session
from botocore import exceptions
from botocore.configprovider import ConfiguredEndpointProvider
from botocore.credentials import Credentials, ReadOnlyCredentials

from modfs import forks
from modfs.errors import TransientError
from modfs_plugins.s3.options import S3Options


class Account:
    def __init__(self, options: S3Options) -> None:
        self._options = options
        self._session = session = botocore.session.Session(profile=options.profile)
        self._credentials: Credentials | None = None
        try:
            profile = session.get_scoped_config()
        except exceptions.BotoCoreError as error:
            raise ValueError(f"the AWS configuration cannot be used: {error}") from None
        # botocore itself ignores AWS_REGION, which every other AWS SDK reads first.
        region = options.region or os.environ.get("AWS_REGION")
        self.region: str = region or session.get_config_variable("region") or "us-east-1"
        # STS is asked for a role's credentials in the session's region.
        session.set_config_variable("region", self.region)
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

    def aws_endpoint(self, region: str) -> str:
        session = self._session
        partitions = session.get_data("partitions")["partitions"]
        partition = next((p for p in partitions if re.match(p["regionRegex"], region)), None)
        domain = partition["outputs"]["dnsSuffix"] if partition else "amazonaws.com"
        fips = "-fips" if session.get_config_variable("use_fips_endpoint") else ""
        dual = ".dualstack" if session.get_config_variable("use_dualstack_endpoint") else ""
        return f"https://s3{fips}{dual}.{region}.{domain}"

    def credentials(self) -> ReadOnlyCredentials | None:
        """None if anonymous. Asked for each request, so that botocore can renew them in time."""
        if self._options.anonymous:
            return None
        try:
            return (self._credentials or self._find()).get_frozen_credentials()
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            reason = f"AWS credentials failed: {error}"
            if isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError):
                raise TransientError(errno.EIO, reason, maybe_applied=False) from None
            raise PermissionError(errno.EACCES, reason) from None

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
