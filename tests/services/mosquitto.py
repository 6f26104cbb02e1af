"""The Mosquitto MQTT broker, from the system's packages."""

import getpass

from tests.services.base import HOST, Service, program


class Mosquitto(Service):
    def __init__(self, folder, listener_options=("allow_anonymous true",)):
        super().__init__(folder)
        self._listener_options = listener_options

    @classmethod
    def provision(cls):
        return program("mosquitto")

    @property
    def url(self):
        return f"mqtt://{HOST}:{self.port}"

    def settings(self):
        return {"F1STREAM_MQTT_URL": self.url}

    def command(self):
        # Started by root, it would otherwise become a user who cannot read `folder`.
        lines = [f"user {getpass.getuser()}", f"listener {self.port} {HOST}"]
        config = self.folder / "mosquitto.conf"
        config.write_text("\n".join([*lines, *self._listener_options, ""]))
        return [self.provision(), "-c", config]
