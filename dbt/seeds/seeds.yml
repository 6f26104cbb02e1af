seeds:
  - name: events
    description: >
      Your own race events, such as damage. This file ships empty: fill in the copy under
      `seeds/` in the home folder.
    config:
      column_types:
        session_key: int64
        driver_number: int64
        lap_number: int64
        event_type: string
        description: string

  - name: tyre_allocations
    description: >
      Pirelli's compounds (C1, C2 and so on) for each meeting, which OpenF1 does not have. This file
      ships empty: fill in the copy under `seeds/` in the home folder.
    config:
      column_types:
        meeting_key: int64
        hard: string
        medium: string
        soft: string
