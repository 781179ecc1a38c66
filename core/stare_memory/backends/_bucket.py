"""A folder in an S3 bucket: small objects through boto3, and tables through LanceDB."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

import boto3
import lancedb
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from ..errors import InvalidInputError
from .remote import storage_errors

FAILURES = (BotoCoreError, ClientError, OSError, RuntimeError, ValueError)

_URI = re.compile(r"s3://([\w.-]+)((?:/(?!\.\.?(?:/|$))[\w!.()=+-]+)*)/*", re.ASCII)
_CREDENTIALS = ("access_key_id", "secret_access_key", "session_token")
_SYNONYMS = {"endpoint_url": "endpoint", "default_region": "region", "token": "session_token"}
_REFUSALS = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
_LANCE_DEFAULTS = {"client_max_retries": "3", "client_retry_timeout": "30"}


class Bucket:
    def __init__(self, uri: str, storage_options: Mapping[str, str]) -> None:
        if not (parts := _URI.fullmatch(uri)):
            raise InvalidInputError(
                "An S3 URI is s3://BUCKET/FOLDER, in letters, digits and !.()=+_-. "
                "Credentials go in the AWS variables or in storage_options."
            )
        self.uri = uri.rstrip("/")
        self._name, self._prefix = parts[1], f"{parts[2]}/".lstrip("/")
        options = {_plain(name): str(value) for name, value in storage_options.items()}
        if ("access_key_id" in options) != ("secret_access_key" in options):
            raise InvalidInputError("Give both aws_access_key_id and aws_secret_access_key.")
        self._secrets: set[str | None] = {options.get(name) for name in _CREDENTIALS}
        with self.errors():
            session = boto3.Session(
                **{f"aws_{name}": options.pop(name, None) for name in _CREDENTIALS},
                profile_name=options.pop("profile", None),
                region_name=options.pop("region", os.environ.get("AWS_REGION")),
            )
            self._credentials = session.get_credentials()
            self._client = self._connect(session, options)
            self._signing()
            self._options = _LANCE_DEFAULTS | options | self._location(session.region_name)
        self._session = lancedb.Session(index_cache_size_bytes=0, metadata_cache_size_bytes=2**24)

    def errors(self) -> AbstractContextManager[None]:
        return storage_errors(self.uri, FAILURES, self._secrets)

    def get(self, key: str) -> tuple[Any, str | None]:
        """An object's JSON and its ETag, or two Nones."""
        try:
            found = self._client.get_object(Bucket=self._name, Key=self._prefix + key)
        except self._client.exceptions.NoSuchKey:
            return None, None
        return json.loads(found["Body"].read()), found["ETag"]

    def put(self, key: str, value: object, *, replacing: str | None) -> bool:
        """Write only over this ETag, or with None only if absent. False if the server refused.

        After a retry a refusal stays an error, since the first try may be what is in the way.
        """
        condition = {"IfMatch": replacing} if replacing else {"IfNoneMatch": "*"}
        try:
            self._client.put_object(
                Bucket=self._name, Key=self._prefix + key, Body=json.dumps(value), **condition
            )
        except ClientError as error:
            retried = error.response["ResponseMetadata"].get("RetryAttempts")
            if retried or error.response["Error"]["Code"] not in _REFUSALS:
                raise
            return False
        return True

    def keys(self, start: str) -> Iterator[str]:
        listing = self._client.get_paginator("list_objects_v2")
        for page in listing.paginate(Bucket=self._name, Prefix=self._prefix + start):
            yield from (item["Key"].removeprefix(self._prefix) for item in page.get("Contents", ()))

    def delete(self, keys: list[str]) -> None:
        for first in range(0, len(keys), 1000):
            objects = [{"Key": self._prefix + key} for key in keys[first : first + 1000]]
            answer = self._client.delete_objects(Bucket=self._name, Delete={"Objects": objects})
            for refusal in answer.get("Errors", ()):
                raise OSError(f"Could not delete {refusal['Key']}: {refusal['Message']}")

    def tables(self, folder: str) -> Any:
        options = self._options | self._signing()
        return lancedb.connect(
            f"{self.uri}/{folder}", storage_options=options, session=self._session
        )

    def close(self) -> None:
        self._client.close()

    def _connect(self, session: Any, options: dict[str, str]) -> Any:
        config = Config(
            connect_timeout=5,
            read_timeout=30,
            retries={"mode": "standard", "total_max_attempts": 3},
            max_pool_connections=32,
        )
        endpoint = options.pop("endpoint", None)
        variables = (os.environ.get(f"AWS_ENDPOINT_URL{end}") for end in ("", "_S3"))
        if any("@" in url for url in (endpoint, *variables) if url):
            raise InvalidInputError("An S3 endpoint cannot hold credentials.")
        return session.client("s3", endpoint_url=endpoint, config=config)

    def _location(self, region: str | None) -> dict[str, str]:
        """Send LanceDB where boto3 goes, though it reads fewer of the AWS settings."""
        endpoint = self._client.meta.endpoint_url
        if re.fullmatch(r"https://s3(\.[\w-]+)?\.amazonaws\.com", endpoint):
            found = self._client.head_bucket(Bucket=self._name).get("BucketRegion")
            return {"region": found or region or "us-east-1"}
        plain = str(endpoint.startswith("http://")).lower()
        return {"region": region or "us-east-1", "endpoint": endpoint, "allow_http": plain}

    def _signing(self) -> dict[str, str]:
        """The credentials of the moment, since boto3 renews those that expire."""
        if self._credentials is None:
            raise ValueError("No AWS credentials were found.")
        values = self._credentials.get_frozen_credentials()[:3]
        self._secrets.update(values)
        return {f"aws_{n}": value for n, value in zip(_CREDENTIALS, values, strict=True) if value}


def _plain(option: str) -> str:
    name = option.lower().removeprefix("aws_")
    return _SYNONYMS.get(name, name)
