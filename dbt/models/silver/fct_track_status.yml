models:
  - name: fct_track_status
    description: One row a period of unchanged track status.
    data_tests:
      - grain:
          arguments: {columns: [session_key, started_at]}
    columns:
      - name: ended_at
        description: The next period's start. Null while the session has not been seen to finish.
      - name: status_label
        description: The gravest of the conditions that hold.
        data_tests:
          - accepted_values:
              arguments:
                values: [all_clear, yellow, safety_car, red_flag, vsc, vsc_ending, unknown]
