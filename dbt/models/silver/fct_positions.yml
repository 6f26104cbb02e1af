models:
  - name: fct_positions
    description: >
      One row a change in a car's position on the live timing screen. For the order at the line, use
      `fct_laps`.
    data_tests:
      - grain:
          arguments: {columns: [session_key, driver_number, changed_at]}
    columns:
      - name: held_until_at
        description: The car's next change.
      - name: lap_number
        description: The lap that the car was on, if any.
