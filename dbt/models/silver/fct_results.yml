models:
  - name: fct_results
    description: One row a driver's result in any session.
    data_tests:
      - grain:
          arguments: {columns: [session_key, driver_number]}
    columns:
      - name: position
        description: Null if not classified.
      - name: grid_position
        description: >
          In races and sprints. A car that starts from the pit lane has a slot at the back.
      - name: is_classified
        description: Has a position. A car that retires late can be classified and `is_dnf`.
      - name: is_dsq
        description: Marked so, or unplaced after running the distance.
      - name: duration_s
        description: The race time, or the best lap in practice.
      - name: q1_s
        description: With `q2_s` and `q3_s`, the official qualifying times.
