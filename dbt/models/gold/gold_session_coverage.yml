models:
  - name: gold_session_coverage
    description: >
      One row for each entity that a loaded session has or should have. It answers whether the
      session can be trusted.
    data_tests:
      - grain:
          arguments: {columns: [session_key, entity]}
    columns:
      - name: row_count
        description: Current rows.
      - name: gap_count
        description: >
          Silences of a feed that should tick, while cars were lapping. `longest_gap_s` is the
          worst.
      - name: missing_lap_count
        description: Laps that the lap numbers or the results show to be absent.
      - name: fault_count
        description: Rows that had to be repaired or that cannot be right.
      - name: reject_count
        description: Rows in `bronze.rejects` that no later fetch has replaced.
      - name: is_settled
        description: Snapshots cover all time, and no live or shrunken reply stands on top of them.
      - name: status
        description: The columns before it in one word.
        data_tests:
          - accepted_values:
              arguments: {values: [complete, empty, flawed, unsettled, not_loaded]}
