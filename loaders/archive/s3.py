"""An object store in an S3 bucket: Amazon's, MinIO, or any other with conditional puts."""

import base64
import hashlib
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import Any
from urllib.parse import urlsplit

import aioboto3
import aiohttp
from aiobotocore.config import AioConfig
from aiobotocore.session import AioSession
from botocore import exceptions

from schemas.batch import MAX_PAYLOAD_BYTES
from schemas.errors import DamagedError, F1StreamError, TransientError, UsageError

_CONFIG = AioConfig(
    connect_timeout=5,
    read_timeout=20,
    retries={"mode": "standard", "total_max_attempts": 3},
    # Many stores other than Amazon's refuse botocore's newer checksums. We have our own.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_TRANSIENT_STATUSES = {408, 429}
_TRANSIENT_CODES = {
    "ConditionalRequestConflict",
    "IncompleteBody",
    "OperationAborted",
    "RequestTimeout",
}
_NOT_IMPLEMENTED = 501
_UNREACHABLE = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    aiohttp.ClientError,
    TimeoutError,
)
_CREDENTIALS = "Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL"


async def open_s3_store(url: str, **client_options: str | None) -> S3Store:
    """Makes no request. What `client_options` leave out, botocore looks up as usual."""
    session = AioSession()
    resources = AsyncExitStack()
    try:
        if _is_self_hosted(client_options.get("endpoint_url")):
            # Lacking keys, botocore would ask a cloud's metadata address for some.
            session.get_component("credential_provider").remove("iam-role")
        opening = aioboto3.Session(botocore_session=session).client(
            "s3", config=_CONFIG, **client_options
        )
        return S3Store(await resources.enter_async_context(opening), url, resources)
    except (exceptions.BotoCoreError, ValueError) as error:
        raise UsageError(f"{url} cannot be opened ({error}). {_CREDENTIALS}.") from error


class S3Store:
    """Like a folder, the bucket is created by the first write, and until then lists as empty."""

    def __init__(self, client: Any, url: str, resources: AsyncExitStack) -> None:
        self._client = client
        self._url = url
        self._resources = resources
        self._bucket, _, root = url.removeprefix("s3://").partition("/")
        self._root = "".join(f"{folder}/" for folder in root.split("/") if folder)

    async def put_if_absent(self, key: str, data: bytes) -> None:
        # The payload's hash is in the key, so an object that is there already is this one.
        with self._translated("PreconditionFailed"):
            try:
                await self._put(key, data)
            except self._client.exceptions.NoSuchBucket:
                await self._create_bucket()
                await self._put(key, data)

    async def get(self, key: str) -> bytes | None:
        with self._translated("NoSuchKey", "NoSuchBucket"):
            reply = await self._client.get_object(Bucket=self._bucket, Key=self._root + key)
            async with reply["Body"]:
                if reply["ContentLength"] > MAX_PAYLOAD_BYTES:
                    raise DamagedError(f"Archive object {key} is larger than any batch.")
                return bytes(await reply["Body"].read())
        return None

    async def keys(self, prefix: str) -> list[str]:
        found = self._list(prefix, "Contents", "Key")
        return [prefix + name async for name in found if name and not name.endswith("/")]

    async def folders(self, prefix: str) -> list[str]:
        found = self._list(prefix, "CommonPrefixes", "Prefix", Delimiter="/")
        return [name.removesuffix("/") async for name in found]

    async def check(self) -> None:
        await self.folders("")
        # A store weighs our permission first, and then refuses the wrong checksum.
        wrong = base64.b64encode(hashlib.md5(b"other", usedforsecurity=False).digest()).decode()
        with self._translated("BadDigest", "NoSuchBucket"):
            await self._put(".check", b"check", ContentMD5=wrong)

    async def aclose(self) -> None:
        await self._resources.aclose()

    async def _put(self, key: str, data: bytes, **options: str) -> None:
        await self._client.put_object(
            Bucket=self._bucket, Key=self._root + key, Body=data, IfNoneMatch="*", **options
        )

    async def _list(self, prefix: str, part: str, field: str, **options: str) -> AsyncIterator[str]:
        start = self._root + prefix
        pages = self._client.get_paginator("list_objects_v2")
        with self._translated("NoSuchBucket"):
            async for page in pages.paginate(Bucket=self._bucket, Prefix=start, **options):
                if "IsTruncated" not in page:  # botocore reads any web page as an empty listing
                    raise F1StreamError(f"{self._place} did not answer as S3 does. {_CREDENTIALS}.")
                for entry in page.get(part, ()):
                    yield entry[field].removeprefix(start)

    async def _create_bucket(self) -> None:
        region = self._client.meta.region_name
        # Amazon refuses to be told its default region.
        where = {"CreateBucketConfiguration": {"LocationConstraint": region}}
        options = {} if region in (None, "us-east-1", "aws-global") else where
        with self._translated("BucketAlreadyOwnedByYou"):
            await self._client.create_bucket(Bucket=self._bucket, **options)

    @property
    def _place(self) -> str:
        host = urlsplit(self._client.meta.endpoint_url).netloc.rpartition("@")[2]
        return f"The archive {self._url} at {host}"

    @contextmanager
    def _translated(self, *expected: str) -> Iterator[None]:
        """Raises only our own errors. An `expected` error code just ends the block."""
        try:
            yield
        except exceptions.ClientError as error:
            code = error.response["Error"].get("Code")
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            if code in expected:
                return
            detail = (error.response["Error"].get("Message") or "no reason given").rstrip(".")
            answer = f"{self._place} answered {status} {code} ({detail})."
            is_its_fault = status >= 500 and status != _NOT_IMPLEMENTED
            if is_its_fault or status in _TRANSIENT_STATUSES or code in _TRANSIENT_CODES:
                raise TransientError(f"{answer} It may be overloaded, or out of space.") from error
            advice = f"{_CREDENTIALS}, and that the key may list, get and put."
            raise F1StreamError(f"{answer} {advice}") from error
        except exceptions.SSLError as error:
            raise F1StreamError(
                f"{self._place} failed TLS ({error.kwargs['error']}). Check AWS_CA_BUNDLE."
            ) from error
        except _UNREACHABLE as error:
            raise TransientError(
                f"{self._place} is unreachable ({type(error).__name__}). Check that it is running."
            ) from error
        except exceptions.ParamValidationError as error:
            raise UsageError(f"F1STREAM_ARCHIVE: {self._bucket!r} is no bucket name.") from error
        except exceptions.BotoCoreError as error:
            raise F1StreamError(
                f"{self._place} cannot be used ({error}). {_CREDENTIALS}."
            ) from error


def _is_self_hosted(endpoint_url: str | None) -> bool:
    return bool(endpoint_url) and ".amazonaws." not in str(endpoint_url)
