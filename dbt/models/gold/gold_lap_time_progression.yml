models:
  - name: gold_lap_time_progression
    description: One row a lap of any session.
    data_tests:
      - grain:
          arguments: {columns: [session_key, driver_number, lap_number]}
    columns:
      - name: rolling_pace_s
        description: The mean of the driver's last `rolling_pace_laps` valid laps, up to this one.
      - name: personal_best_s
        description: The driver's best valid lap up to this one.
      - name: gap_to_personal_best_s
        description: 0 on a lap that sets a new best.
      - name: gap_to_leader_s
        description: At the lap's end, in races and sprints.

unit_tests:
  - name: pace_and_personal_best_skip_laps_that_are_not_valid
    description: Lap 3 is quicker, but deleted.
    model: gold_lap_time_progression
    given:
      - input: ref('fct_laps')
        format: csv
        rows: |
          session_key,driver_number,lap_number,lap_time_s,is_valid_lap
          1,7,1,95,false
          1,7,2,91,true
          1,7,3,89,false
          1,7,4,92,true
      - input: ref('dim_sessions')
        rows: []
      - input: ref('dim_drivers')
        rows: []
    expect:
      format: csv
      rows: |
        lap_number,rolling_pace_s,gap_to_personal_best_s
        1,,
        2,91,0
        3,91,-2
        4,91.5,1
