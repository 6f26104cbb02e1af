"""Following live sessions: deltas as they happen, then the snapshots that a backfill would take."""
