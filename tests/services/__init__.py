"""Real servers for tests, benchmarks and `make services`, on loopback and without Docker."""
