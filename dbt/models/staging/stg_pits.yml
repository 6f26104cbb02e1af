models:
  - name: stg_pits
    description: One row a pass through the pit lane. `fct_pits` describes the columns.

unit_tests:
  - name: only_a_racing_stop_is_real
    description: >
      Car 1 came in before the safety car was sent through the lane. Car 4 serves a penalty, then
      stops. Car 5 goes to the garage, and car 6 has only an out-lap to show.
    model: stg_pits
    given:
      - input: ref('stg_sessions')
        format: csv
        rows: |
          session_key,is_race
          1,true
      - input: ref('base_pits')
        format: csv
        rows: |
          session_key,driver_number,lap_number,reported_at,lane_duration_s
          1,1,5,2030-05-05 12:10:10,30
          1,2,6,2030-05-05 12:12:00,20
          1,3,20,2030-05-05 13:00:00,1500
          1,4,30,2030-05-05 13:21:00,20
          1,4,35,2030-05-05 13:28:00,25
          1,5,31,2030-05-05 13:40:00,900
      - input: ref('base_laps')
        format: csv
        rows: |
          session_key,driver_number,is_race,lap_number,started_at,ended_at,is_next_pit_out_lap,has_next_lap
          1,6,true,32,2030-05-05 13:22:00,2030-05-05 13:24:00,true,true
          1,6,true,33,2030-05-05 13:24:00,2030-05-05 13:26:00,,false
      - input: ref('stg_race_control')
        format: csv
        rows: |
          session_key,sent_at,signal
          1,2030-05-05 12:10:00,via_pit_lane
          1,2030-05-05 12:15:00,via_straight
      - input: ref('stg_track_status')
        format: csv
        rows: |
          session_key,status_label,started_at,ended_at
          1,safety_car,2030-05-05 12:08:00,2030-05-05 12:20:00
          1,red_flag,2030-05-05 12:34:00,2030-05-05 12:59:00
      - input: ref('base_penalties')
        format: csv
        rows: |
          session_key,driver_number,sent_at,penalty_type
          1,4,2030-05-05 13:19:00,drive_through_penalty
    expect:
      format: csv
      rows: |
        driver_number,lap_number,is_behind_safety_car,is_red_flag_stop,is_penalty,is_inferred,is_real_stop
        1,5,false,false,false,false,true
        2,6,true,false,false,false,false
        3,20,false,true,false,false,false
        4,30,false,false,true,false,false
        4,35,false,false,false,false,true
        5,31,false,false,false,false,false
        6,32,false,false,false,true,true
