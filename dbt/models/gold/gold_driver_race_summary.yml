models:
  - name: gold_driver_race_summary
    description: One row a driver in a race or sprint.
    data_tests:
      - grain:
          arguments: {columns: [session_key, driver_number]}
    columns:
      - name: road_position
        description: By laps run and order at the line, before penalties and disqualifications.
      - name: finish_position
        description: As classified.
      - name: places_gained
        description: From the grid to the classified position.
      - name: time_penalty_s
        description: >
          Time penalties that race control announced. It does not announce those given after the
          race.
      - name: stop_count
        description: Real stops.
      - name: strategy
        description: The compounds in order, such as `MEDIUM-HARD`.
      - name: median_clean_pace_s
        description: Over valid laps in clean air. `median_pace_s` is over all valid laps.
      - name: pace_gap_to_teammate_s
        description: The median difference on laps valid for both. Negative is faster.
      - name: finish_gap_to_teammate_s
        description: The difference in race time, if both have one.

unit_tests:
  - name: a_penalty_parts_the_road_order_from_the_result
    description: Car 7 wins on the road.
    model: gold_driver_race_summary
    given:
      - input: ref('dim_sessions')
        format: csv
        rows: |
          session_key,is_race
          1,true
      - input: ref('dim_drivers')
        format: csv
        rows: |
          session_key,driver_number
          1,7
          1,8
      - input: ref('base_grid')
        format: csv
        rows: |
          session_key,driver_number,grid_position
          1,7,1
          1,8,4
      - input: ref('int_lap_crossings')
        format: csv
        rows: |
          session_key,driver_number,lap_number,position
          1,7,50,1
          1,8,50,2
      - input: ref('fct_results')
        format: csv
        rows: |
          session_key,driver_number,position,laps_completed
          1,7,2,50
          1,8,1,50
      - input: ref('fct_events')
        format: csv
        rows: |
          session_key,driver_number,event_source,event_type,penalty_s
          1,7,race_control,time_penalty,5
      - input: ref('fct_track_status')
        format: csv
        rows: |
          session_key
          1
      - input: ref('fct_stints')
        format: csv
        rows: |
          session_key,driver_number,stint_number,compound
          1,7,2,HARD
          1,7,1,SOFT
      - input: ref('fct_laps')
        format: csv
        rows: |
          session_key,driver_number,lap_number,lap_time_s,is_valid_lap
          1,7,2,90,true
          1,8,2,90.5,true
          1,8,3,80,true
      - input: ref('int_teammates')
        format: csv
        rows: |
          session_key,driver_number,teammate_number
          1,7,8
          1,8,7
      - input: ref('fct_pits')
        rows: []
    expect:
      format: csv
      rows: |
        driver_number,road_position,finish_position,places_gained,time_penalty_s,strategy,pace_gap_to_teammate_s
        7,1,2,-1,5,SOFT-HARD,-0.5
        8,2,1,3,0,,0.5
