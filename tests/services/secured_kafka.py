"""A broker that also listens with TLS and SASL, and checks permissions."""

from tests.services.base import HOST, free_port, program, run
from tests.services.kafka import Kafka

USER = "ingest"
GUEST = "guest"  # may sign in, and do nothing
PASSWORD = "only-for-tests"
_LOGIN = "org.apache.kafka.common.security"


class SecuredKafka(Kafka):
    def __init__(self, folder):
        super().__init__(folder)
        self.ports = {name: free_port() for name in ("SSL", "SASL_SSL", "SASL_PLAINTEXT")}
        # One self-signed certificate is the authority, the broker and the client.
        self.certificate, self.key = self.folder / "certificate.pem", self.folder / "key.pem"
        run(
            *(program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"),
            *("-subj", f"/CN={USER}", "-addext", f"subjectAltName=IP:{HOST}"),
            *("-out", self.certificate, "-keyout", self.key),
        )
        (self.folder / "keystore.pem").write_text(
            self.key.read_text() + self.certificate.read_text()
        )

    def listeners(self):
        return super().listeners() | self.ports

    def format_options(self):
        return [f"--add-scram=SCRAM-SHA-512=[name={u},password={PASSWORD}]" for u in (USER, GUEST)]

    def properties(self):
        scram = f"{_LOGIN}.scram.ScramLoginModule required;"
        plain = f'{_LOGIN}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        return super().properties() | {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "keystore.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificate.name,
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.sasl_ssl.plain.sasl.jaas.config": plain,
            "listener.name.sasl_plaintext.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.sasl_plaintext.plain.sasl.jaas.config": plain,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": f"User:ANONYMOUS;User:{USER};User:CN={USER}",
        }
