"""Following live sessions: deltas as they happen, then the snapshots that a backfill would take."""

# Radio and race control go on for some minutes after the cars have stopped.
QUIET_FOR_S = 600
