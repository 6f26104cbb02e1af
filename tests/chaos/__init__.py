"""Faults injected while traffic flows, and a checker of what came through. `make chaos`."""
