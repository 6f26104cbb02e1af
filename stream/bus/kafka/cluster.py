"""The seam with aiokafka: every call gets a deadline here, and every error its translation."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import errors
from aiokafka.conn import collect_hosts, create_conn

from schemas.errors import F1StreamError, TransientError
from stream.bus.kafka.settings import KafkaSettings
from stream.clock import Clock
from stream.retry import retrying

# It logs each failed connection ten times a second. We report an outage once for each retry.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


def _is_not_from_a_discarded_client(record: logging.LogRecord) -> bool:
    """Its tasks fail with nobody waiting, and asyncio would log a traceback for each."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, errors.KafkaError) and "aiokafka" not in record.getMessage()


logging.getLogger("asyncio").addFilter(_is_not_from_a_discarded_client)

_CLOSE_DEADLINE_S = 5
_SIGN_IN = "Check F1STREAM_KAFKA_USERNAME, _PASSWORD and _SASL_MECHANISM."
_GRANT = "Grant this user Create, Describe, Read and Write on our topics, and Read on our groups."
_TOO_LARGE = "Raise the topic's max.message.bytes to at least Kafka's default, 1048588."
# What no retry can mend, with what can. All else is taken for an outage.
_REMEDIES: dict[type[Exception], str] = {
    errors.SaslAuthenticationFailed: _SIGN_IN,
    errors.UnsupportedSaslMechanismError: _SIGN_IN,
    errors.IllegalSaslStateError: _SIGN_IN,
    errors.TopicAuthorizationFailedError: _GRANT,
    errors.GroupAuthorizationFailedError: _GRANT,
    errors.ClusterAuthorizationFailedError: _GRANT,
    errors.MessageSizeTooLargeError: _TOO_LARGE,
    errors.InvalidReplicationFactorError: "Lower F1STREAM_KAFKA_REPLICATION.",
    errors.InvalidSessionTimeoutError: "Change F1STREAM_KAFKA_SESSION_TIMEOUT_S.",
    errors.PolicyViolationError: "Create the topics yourself, within the cluster's policy.",
    errors.InvalidTopicError: "Change F1STREAM_KAFKA_PREFIX.",
    errors.UnsupportedCodecError: "Set the topic's compression.type to producer.",
    ssl.SSLCertVerificationError: "Set F1STREAM_KAFKA_CA_FILE to the authority that signed it.",
}


class Cluster:
    def __init__(self, servers: str, settings: KafkaSettings, clock: Clock) -> None:
        self.settings = settings
        self._servers = servers
        self._clock = clock
        self._was_reached = False
        self._connection_options = {
            "client_id": "f1stream",
            "request_timeout_ms": int(settings.timeout_s * 1000),
            "security_protocol": settings.security_protocol,
            "ssl_context": settings.tls_context(),
            "sasl_mechanism": settings.sasl_mechanism,
            "sasl_plain_username": settings.username,
            "sasl_plain_password": settings.password and settings.password.get_secret_value(),
        }

    @property
    def client_options(self) -> dict[str, Any]:
        # Fresh metadata is how clients notice partitions that were added.
        refresh = {"metadata_max_age_ms": int(self.settings.session_timeout_s * 1000)}
        return {"bootstrap_servers": self._servers} | refresh | self._connection_options

    async def persist[T](self, call: Callable[[], Awaitable[T]]) -> T:
        """Sits out an outage of several minutes, but not an address that has never answered."""
        if not self._was_reached:
            await retrying(self.reach, self._clock, attempts=3)
        return await retrying(call, self._clock, attempts=16)

    async def reach(self) -> None:
        """Connects and signs in. aiokafka's clients do so too, but hide why they could not."""
        untried = collect_hosts(self._servers)
        while untried:
            host, port, _ = untried.pop()
            try:
                async with self.deadline():
                    await (await create_conn(host, port, **self._connection_options)).close()
            except TransientError:
                if not untried:
                    raise
            else:
                self._was_reached = True
                return

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        """Raises only our own errors. Left alone, aiokafka retries some calls for ever."""
        try:
            async with asyncio.timeout(self.settings.timeout_s):
                yield
        except (errors.KafkaError, OSError) as error:
            raise self._translate(error) from error
        except AssertionError as error:
            # A broker that wakes from a long pause lists no brokers, which aiokafka rules out.
            if "bootstrap" not in str(error):
                raise
            raise self._translate(errors.KafkaError("no broker is listed")) from error

    def _translate(self, error: Exception) -> F1StreamError:
        for cause in (error, error.__cause__):
            if remedy := _REMEDIES.get(type(cause)):  # type: ignore[arg-type]
                return F1StreamError(f"Kafka at {self._servers} cannot be used ({cause}). {remedy}")
        reason = str(error) or f"no answer in {self.settings.timeout_s:g} s"
        return TransientError(
            f"Kafka at {self._servers} is unavailable ({reason}). "
            f"Check that it is running, and that it speaks {self.settings.security_protocol} there."
        )


class Client:
    """An aiokafka client that starts on first use and is replaced after any failure.

    One that has lived through an outage can stay stuck for good (aio-libs/aiokafka#1017).
    """

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._current: Any = None
        self._starting = asyncio.Lock()

    def _build(self) -> Any:
        raise NotImplementedError

    async def _start(self, client: Any) -> None:
        await client.start()

    async def _stop(self, client: Any) -> None:
        await client.stop()

    @asynccontextmanager
    async def _use(self) -> AsyncIterator[Any]:
        client = await self.connect()
        try:
            async with self.cluster.deadline():
                yield client
        except F1StreamError:
            if self._current is client:  # or else another task has replaced it already
                await self.aclose()
            raise

    async def aclose(self) -> None:
        client, self._current = self._current, None
        if client is not None:
            await self._discard(client)

    async def connect(self) -> Any:
        async with self._starting:
            if self._current is None:
                await self.cluster.reach()
                client = self._build()
                try:
                    async with self.cluster.deadline():
                        await self._start(client)
                except BaseException:
                    await self._discard(client)
                    raise
                self._current = client
            return self._current

    async def _discard(self, client: Any) -> None:
        # Not `asyncio.timeout`: parts of aiokafka swallow a cancellation and carry on waiting.
        stopping = asyncio.create_task(self._stop_quietly(client))
        await asyncio.wait([stopping], timeout=_CLOSE_DEADLINE_S)

    async def _stop_quietly(self, client: Any) -> None:
        with suppress(errors.KafkaError, OSError):
            await self._stop(client)


def raise_for(code: int, subject: object) -> None:
    """For replies that aiokafka hands over without looking at their error codes."""
    if code:
        raise errors.for_code(code)(subject)
