"""How to sign in to Kafka, and what our topics are called and made of."""

import ssl
from typing import Annotated, Literal, Self

from pydantic import Field, FilePath, SecretStr, model_validator
from pydantic_settings import SettingsConfigDict

from schemas.entity import Entity
from schemas.errors import UsageError
from stream.settings import EnvironmentSettings, shaped


class KafkaSettings(EnvironmentSettings):
    model_config = SettingsConfigDict(env_prefix="F1STREAM_KAFKA_")

    # Before every topic and group, so that several deployments can share a cluster.
    prefix: Annotated[str, shaped(r"[A-Za-z0-9._-]{0,64}", "letters, digits, . _ and -")] = ""

    # For topics that we create. Existing ones are left as they are.
    partitions: Annotated[int, Field(ge=1, le=1000)] = 3
    replication: Annotated[int, Field(ge=1, le=100)] | None = None  # 3, or all of fewer brokers
    retention_days: Annotated[float, Field(gt=0, le=36_500)] | None = None  # for ever

    timeout_s: Annotated[float, Field(ge=1, le=600)] = 30
    session_timeout_s: Annotated[float, Field(ge=1, le=600)] = 10

    tls: bool | None = None  # on if there is a password or a certificate
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    username: str | None = None
    password: SecretStr | None = None

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("F1STREAM_KAFKA_USERNAME and F1STREAM_KAFKA_PASSWORD go together")
        if self.key_file and not self.cert_file:
            raise ValueError("F1STREAM_KAFKA_KEY_FILE needs F1STREAM_KAFKA_CERT_FILE")
        if self.session_timeout_s >= self.timeout_s:
            raise ValueError(
                "F1STREAM_KAFKA_TIMEOUT_S must be longer than F1STREAM_KAFKA_SESSION_TIMEOUT_S"
            )
        return self

    def topic(self, entity: Entity) -> str:
        return f"{self.prefix}{entity.namespace}.{entity.name}"

    def paced_topic(self, entity: Entity) -> str:
        return f"{self.prefix}{entity.namespace}.paced.{entity.name}"

    @property
    def uses_tls(self) -> bool:
        return (
            bool(self.password or self.ca_file or self.cert_file) if self.tls is None else self.tls
        )

    @property
    def security_protocol(self) -> str:
        return ("SASL_" if self.username else "") + ("SSL" if self.uses_tls else "PLAINTEXT")

    def tls_context(self) -> ssl.SSLContext | None:
        """Always checks the broker's certificate and name."""
        if not self.uses_tls:
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                # With no password given, OpenSSL would stop and ask for one.
                context.load_cert_chain(self.cert_file, self.key_file, password="")
        except OSError as error:
            raise UsageError(
                "F1STREAM_KAFKA_CA_FILE, _CERT_FILE and _KEY_FILE must be readable PEM files, "
                f"and the key must not be encrypted ({error})."
            ) from error
        return context
