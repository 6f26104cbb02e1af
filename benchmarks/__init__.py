"""Benchmarks: each reports a ratio to a peer that was measured in the same run."""
