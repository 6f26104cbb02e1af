"""Settings, from the environment or `.env`. A part with settings of its own subclasses the base."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from schemas.errors import UsageError

HOSTED_API = "https://api.openf1.org/v1"
HOSTED_CIRCUITS = "https://api.multiviewer.app/api/v1/circuits"
_HTTP = r"https?://[\w.\[\]:-]+(/[^\s?#]*)?"
_RATE = r"[1-9]\d{0,5}/(s|min)"


class EnvironmentSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="F1STREAM_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
    )

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Raises UsageError naming each wrong setting, but never its value: it may be secret."""
        try:
            return cls(**overrides)
        except UnicodeDecodeError as error:
            raise UsageError(".env is not UTF-8 text. Save it again as UTF-8.") from error
        except ValidationError as error:
            prefix = cls.model_config["env_prefix"]
            faults = [
                "".join(f"{prefix}{name}: ".upper() for name in fault["loc"][:1])
                + fault["msg"].removeprefix("Value error, ")
                for fault in error.errors()
                if fault["type"] != "default_factory_not_called"
            ]
            raise UsageError("; ".join(faults) + ". Mend it in the environment or .env.") from None


def shaped(pattern: str, expected: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value.strip()):
            raise ValueError(f"should be {expected}")
        return value.strip().rstrip("/")

    return AfterValidator(check)


Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


def _default_home(feed: Path | None) -> Path:
    return Path(f"{feed.resolve().name if feed else 'f1stream'}-data")


class Settings(EnvironmentSettings):
    feed: Folder | None = None
    home: Folder = Field(default_factory=lambda earlier: _default_home(earlier.get("feed")))
    api_url: Annotated[str, shaped(_HTTP, f"an address like {HOSTED_API}")] = HOSTED_API
    api_rate: (
        Annotated[str, shaped(rf"none|{_RATE}(, ?{_RATE})*", "like 3/s,30/min, or none")] | None
    ) = None
    api_username: str | None = None
    api_password: SecretStr | None = None
    mqtt_url: (
        Annotated[str, shaped(r"none|(mqtt|ws)s?://[^\s@]+", "like mqtts://host:8883, or none")]
        | None
    ) = None
    circuits_url: Annotated[str, shaped(f"none|{_HTTP}", "an address, or none")] | None = None
    bus: Annotated[
        str,
        shaped(
            r"memory|kafka://[\w.\[\]:-]+:\d+(,[\w.\[\]:-]+:\d+)*/?",
            "memory, or kafka://host:port[,host:port]",
        ),
    ] = "memory"
    archive: (
        Annotated[
            str, shaped(r"s3://[^/\s@]+(/.*)?|(?!.*://).+", "a folder, or s3://bucket/prefix")
        ]
        | None
    ) = None
    warehouse: Annotated[
        str, shaped(r"duckdb|bigquery://[a-z0-9.:-]+/?", "duckdb, or bigquery://project")
    ] = "duckdb"
    metrics_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    bind: str = "127.0.0.1"  # where our own servers listen
    log_format: Literal["text", "json"] = "text"

    @model_validator(mode="after")
    def _credentials_come_together(self) -> Self:
        if (self.api_username is None) != (self.api_password is None):
            raise ValueError("F1STREAM_API_USERNAME and F1STREAM_API_PASSWORD go together")
        return self

    @property
    def archive_place(self) -> str:
        if self.archive and self.archive.startswith("s3://"):
            return self.archive
        return str(Path(self.archive or self.home / "archive").expanduser())

    @property
    def is_hosted_api(self) -> bool:
        return self.api_url == HOSTED_API

    @property
    def is_signed_in(self) -> bool:
        return self.api_username is not None

    @property
    def rate(self) -> str:
        return self.api_rate or ("6/s,60/min" if self.is_signed_in else "3/s,30/min")

    @property
    def circuits(self) -> str | None:
        chosen = self.circuits_url or (HOSTED_CIRCUITS if self.is_hosted_api else "none")
        return None if chosen == "none" else chosen
