models:
  - name: fct_intervals
    description: One row a reading of a car's gaps in a race, about every four seconds.
    data_tests:
      - grain:
          arguments: {columns: [session_key, driver_number, measured_at]}
    columns:
      - name: gap_to_leader_s
        description: Null if the car is lapped, or the reading lacks it.
      - name: laps_behind_leader
        description: 0 if the gap is in seconds, and null if it is unknown.
      - name: gap_to_leader_text
        description: As the feed sent it. The three columns for the car ahead work alike.
