import pytest

from schemas.errors import F1StreamError, TransientError, UsageError
from stream.bus.kafka.settings import KafkaSettings
from tests.bus.support import IMPATIENT, all_waiting, batch, opened_bus, use
from tests.services.fixtures import running
from tests.services.secured_kafka import GUEST, PASSWORD, USER, SecuredKafka

SIGNED_IN = {"username": USER, "password": PASSWORD}
TRUSTING = {"ca_file": "{certificate}"}


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    yield from running(SecuredKafka, tmp_path_factory)


@pytest.fixture
def connect(secured, monkeypatch):
    def connect(listener, options, host="127.0.0.1"):
        own = {f"F1STREAM_KAFKA_{k.upper()}": v.format(**vars(secured)) for k, v in options.items()}
        address = {"F1STREAM_BUS": f"kafka://{host}:{secured.ports[listener]}"}
        use(monkeypatch, secured.isolated() | IMPATIENT | address | own)
        return opened_bus()

    return connect


@pytest.mark.slow
@pytest.mark.parametrize(
    ("listener", "options"),
    [
        ("SASL_SSL", TRUSTING | SIGNED_IN),
        ("SASL_SSL", TRUSTING | SIGNED_IN | {"sasl_mechanism": "PLAIN"}),
        ("SASL_PLAINTEXT", SIGNED_IN | {"tls": "false"}),
        ("SSL", TRUSTING | {"cert_file": "{certificate}", "key_file": "{key}"}),
    ],
)
async def test_batches_pass(connect, listener, options):
    async with connect(listener, options) as bus:
        await bus.check()
        await bus.publish(batch())
        assert await all_waiting(bus) == [batch()]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "host", "advice"),
    [
        (TRUSTING | SIGNED_IN | {"password": "wrong-secret"}, "127.0.0.1", "_PASSWORD"),
        (TRUSTING | SIGNED_IN | {"sasl_mechanism": "SCRAM-SHA-256"}, "127.0.0.1", "_MECHANISM"),
        (TRUSTING | SIGNED_IN | {"username": GUEST}, "127.0.0.1", "Grant this user"),
        (SIGNED_IN, "127.0.0.1", "self.signed certificate.*_CA_FILE"),
        (TRUSTING | SIGNED_IN, "localhost", "Hostname mismatch"),
    ],
)
async def test_a_refusal_stops_at_once_with_its_cause(connect, caplog, options, host, advice):
    async with connect("SASL_SSL", options, host) as bus:
        for attempt in (bus.check, lambda: bus.publish(batch()), lambda: all_waiting(bus)):
            with pytest.raises(F1StreamError, match=advice) as refusal:
                await attempt()
            assert not isinstance(refusal.value, TransientError)
            assert options["password"] not in f"{refusal.value} {caplog.text}"


@pytest.mark.slow
async def test_a_password_never_goes_out_unencrypted_unless_asked(connect):
    async with connect("SASL_PLAINTEXT", SIGNED_IN) as bus:
        with pytest.raises(F1StreamError, match="speaks SASL_SSL"):
            await bus.check()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PARTITIONS", "0"),
        ("RETENTION_DAYS", "-1"),
        ("PREFIX", "a/b"),
        ("PASSWORD", "lonely-secret"),
        ("CA_FILE", "missing.pem"),
        ("CA_FILE", __file__),
        ("SESSION_TIMEOUT_S", "45"),
        ("SASL_MECHANISM", "GSSAPI"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"F1STREAM_KAFKA_{name}", value)
    with pytest.raises(UsageError, match=f"F1STREAM_KAFKA_{name}") as refusal:
        KafkaSettings.load().tls_context()
    assert "lonely-secret" not in str(refusal.value)
