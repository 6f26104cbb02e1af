"""Everything that knows OpenF1: its API, its calendar, and how to fetch a session whole."""
