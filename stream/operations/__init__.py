"""Looking after a home: its status, its integrity, its set-up and its lineage."""
