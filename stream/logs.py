"""Logs go to standard error, as plain lines or as JSON."""

import json
import logging
import re
import sys
from datetime import UTC, datetime

_OURS = ("f1stream", "loaders", "schemas", "stream", "__main__")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Text from data, with whatever a terminal would obey shown as an escape instead."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        label = f"{record.levelname.capitalize()}: " if record.levelno > logging.INFO else ""
        time = "" if sys.stderr.isatty() else f"{_time(record):%Y-%m-%d %H:%M:%SZ} "
        return printable(time + label + super().format(record))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {"time": _time(record).isoformat(), "level": record.levelname.lower()}
        return json.dumps(fields | {"logger": record.name, "message": super().format(record)})


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: a live display swaps it, to keep these lines above itself.
        print(self.format(record), file=sys.stderr, flush=True)


_handler = _StandardError()


def configure_logging(log_format: str) -> None:
    _handler.setFormatter(_Json() if log_format == "json" else _Text())
    logging.getLogger().addHandler(_handler)
    for name in _OURS:
        logging.getLogger(name).setLevel(logging.INFO)


def _time(record: logging.LogRecord) -> datetime:
    return datetime.fromtimestamp(record.created, UTC)
