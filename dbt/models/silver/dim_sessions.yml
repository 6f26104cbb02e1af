models:
  - name: dim_sessions
    description: One row a session in the calendar, loaded or not.
    data_tests:
      - grain:
          arguments: {columns: [session_key]}
    columns:
      - name: session_kind
        description: >
          `race`, `sprint`, `qualifying`, `sprint_qualifying` or `practice`, which includes testing.
      - name: is_race
        description: A race or a sprint.
      - name: is_qualifying
        description: Qualifying for either.
      - name: scheduled_start_at
        description: The timetable, not what happened.
      - name: utc_offset_s
        description: How far the track's clock is ahead of UTC.
