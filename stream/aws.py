"""The standard AWS variables, which botocore would not find in `.env` by itself."""

from pydantic import SecretStr
from pydantic_settings import SettingsConfigDict

from stream.settings import EnvironmentSettings


class AwsSettings(EnvironmentSettings):
    model_config = SettingsConfigDict(env_prefix="AWS_")

    access_key_id: str | None = None
    secret_access_key: SecretStr | None = None
    session_token: SecretStr | None = None
    endpoint_url: str | None = None
    endpoint_url_s3: str | None = None
    region: str | None = None
    default_region: str | None = None
    ca_bundle: str | None = None

    def client_options(self) -> dict[str, str | None]:
        return {
            "aws_access_key_id": self.access_key_id,
            "aws_secret_access_key": _revealed(self.secret_access_key),
            "aws_session_token": _revealed(self.session_token),
            "endpoint_url": self.endpoint_url_s3 or self.endpoint_url,
            "region_name": self.region or self.default_region,
            "verify": self.ca_bundle,
        }


def _revealed(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None
