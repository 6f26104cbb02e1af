models:
  - name: fct_events
    description: One row a penalty, a retirement or a line of your `events.csv`.
    columns:
      - name: lap_number
        description: >
          For a penalty, the leader's lap when it was announced. For a retirement, the lap that the
          car did not finish.
      - name: event_type
        description: >
          `time_penalty`, `drive_through_penalty`, `stop_go_penalty`, `other_penalty`, `retirement`
          or your own word.
        data_tests:
          - not_null
      - name: event_source
        description: >
          `race_control`, `results` or `user`.
