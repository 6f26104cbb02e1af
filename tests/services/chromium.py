"""Chromium, from the system's packages. Playwright starts and stops it."""

from tests.services.base import program

# Without these it calls its makers' servers at every start.
QUIET_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def launch_options():
    """For `playwright.chromium.launch(**options)`."""
    path = program("chromium", "chromium-browser", "google-chrome")
    return {"executable_path": path, "args": QUIET_FLAGS}
