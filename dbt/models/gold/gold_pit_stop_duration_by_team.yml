models:
  - name: gold_pit_stop_duration_by_team
    description: One row a team that made a real stop in a race or sprint.
    data_tests:
      - grain:
          arguments: {columns: [session_key, team_name]}
    columns:
      - name: stop_count
        description: Real stops.
        data_tests:
          - at_least:
              arguments: {lowest: 1}
      - name: timed_stop_count
        description: Those that have a lane time, from which the figures come.
      - name: median_lane_duration_s
        description: From pit entry to pit exit.
      - name: lane_duration_spread_s
        description: Worst less best.
      - name: median_stop_duration_s
        description: Stationary, where the feed has it.

unit_tests:
  - name: only_real_stops_are_averaged
    description: A stop without a time is counted, and moves no figure.
    model: gold_pit_stop_duration_by_team
    given:
      - input: ref('fct_pits')
        format: csv
        rows: |
          session_key,driver_number,lane_duration_s,is_real_stop
          1,7,22,true
          1,8,25,true
          1,8,,true
          1,7,1500,false
      - input: ref('dim_drivers')
        format: csv
        rows: |
          session_key,driver_number,team_name
          1,7,Red
          1,8,Red
      - input: ref('dim_sessions')
        format: csv
        rows: |
          session_key
          1
    expect:
      format: csv
      rows: |
        team_name,stop_count,timed_stop_count,median_lane_duration_s,lane_duration_spread_s
        Red,3,2,23.5,3
