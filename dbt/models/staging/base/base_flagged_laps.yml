models:
  - name: base_flagged_laps
    description: >
      One row a lap of any session, with every flag. The three `stg_laps` views are parts of it, and
      `fct_laps` describes the columns.

unit_tests:
  - name: a_valid_lap_has_no_flag
    description: >
      Lap 3's sectors do not add up, 4 is deleted, 5 was reinstated, and 6 is an in-lap that no pit
      row tells of.
    model: base_flagged_laps
    given:
      - input: ref('base_laps')
        format: csv
        rows: |
          session_key,driver_number,is_race,lap_number,started_at,ended_at,lap_time_s,sector_1_s,sector_2_s,sector_3_s,is_pit_out_lap,is_next_pit_out_lap
          1,7,true,1,2030-05-05 12:00:00,2030-05-05 12:01:00,60,20,20,20,false,false
          1,7,true,2,2030-05-05 12:01:00,2030-05-05 12:02:00,60,20,20,20,false,false
          1,7,true,3,2030-05-05 12:02:00,2030-05-05 12:03:00,60,20,20,19,false,false
          1,7,true,4,2030-05-05 12:03:00,2030-05-05 12:04:00,60,20,20,20,false,false
          1,7,true,5,2030-05-05 12:04:00,2030-05-05 12:05:00,60,20,20,20,false,false
          1,7,true,6,2030-05-05 12:05:00,2030-05-05 12:06:00,60,20,20,20,false,true
          1,7,true,7,2030-05-05 12:06:00,2030-05-05 12:07:00,60,20,20,20,true,false
          1,7,true,8,2030-05-05 12:07:00,2030-05-05 12:08:00,60,20,20,20,false,false
          1,7,true,9,2030-05-05 12:08:00,2030-05-05 12:09:00,60,20,20,20,false,false
      - input: ref('stg_lap_deletions')
        format: csv
        rows: |
          session_key,driver_number,lap_number,sent_at,is_reinstatement
          1,7,4,2030-05-05 12:10:00,false
          1,7,5,2030-05-05 12:10:00,false
          1,7,5,2030-05-05 12:11:00,true
      - input: ref('stg_track_status')
        format: csv
        rows: |
          session_key,status_label,started_at,ended_at
          1,vsc,2030-05-05 12:07:50,2030-05-05 12:08:00
          1,safety_car,2030-05-05 12:08:00,
      - input: ref('base_pits')
        rows: []
      - input: ref('stg_race_control')
        rows: []
      - input: ref('stg_session_status')
        rows: []
    expect:
      format: csv
      rows: |
        lap_number,is_accurate,is_deleted,is_pit_lap,is_vsc_lap,is_safety_car_lap,is_valid_lap
        1,true,false,false,false,false,false
        2,true,false,false,false,false,true
        3,false,false,false,false,false,false
        4,true,true,false,false,false,false
        5,true,false,false,false,false,true
        6,true,false,true,false,false,false
        7,true,false,true,false,false,false
        8,true,false,false,true,false,false
        9,true,false,false,false,true,false

  - name: the_laps_after_a_red_flag_are_a_restart
    description: >
      The out-lap begins after the red flag has ended, and the safety car stays out for two more.
    model: base_flagged_laps
    given:
      - input: ref('base_laps')
        format: csv
        rows: |
          session_key,driver_number,is_race,lap_number,started_at,ended_at,is_pit_out_lap
          1,7,true,8,2030-05-05 12:00:00,2030-05-05 12:31:00,false
          1,7,true,9,2030-05-05 12:31:00,2030-05-05 12:33:00,true
          1,7,true,10,2030-05-05 12:33:00,2030-05-05 12:35:00,false
          1,7,true,11,2030-05-05 12:35:00,2030-05-05 12:37:00,false
          1,7,true,12,2030-05-05 12:37:00,2030-05-05 12:39:00,false
      - input: ref('stg_track_status')
        format: csv
        rows: |
          session_key,status_label,started_at,ended_at
          1,red_flag,2030-05-05 12:01:00,2030-05-05 12:30:00
      - input: ref('stg_race_control')
        format: csv
        rows: |
          session_key,sent_at,signal
          1,2030-05-05 12:01:00,red_flag
          1,2030-05-05 12:36:00,restart_called
      - input: ref('stg_lap_deletions')
        rows: []
      - input: ref('base_pits')
        rows: []
      - input: ref('stg_session_status')
        rows: []
    expect:
      format: csv
      rows: |
        lap_number,is_red_flag_lap,is_restart_lap
        8,true,false
        9,true,false
        10,false,true
        11,false,true
        12,false,false

  - name: a_qualifying_lap_counts_if_begun_before_the_flag
    description: Not an out-lap, a deleted lap, or the lap after the flag.
    model: base_flagged_laps
    given:
      - input: ref('base_laps')
        format: csv
        rows: |
          session_key,driver_number,is_race,lap_number,started_at,lap_time_s,is_pit_out_lap
          1,7,false,1,2030-05-05 12:10:00,120,true
          1,7,false,2,2030-05-05 12:15:00,80,false
          1,7,false,3,2030-05-05 12:17:59,81,false
          1,7,false,4,2030-05-05 12:19:20,110,false
          1,7,false,6,2030-05-05 12:30:00,79,false
      - input: ref('stg_session_status')
        format: csv
        rows: |
          session_key,occurred_at,status,phase
          1,2030-05-05 12:00:00,started,1
          1,2030-05-05 12:18:00,finished,1
          1,2030-05-05 12:25:00,started,2
      - input: ref('stg_lap_deletions')
        format: csv
        rows: |
          session_key,driver_number,lap_number,sent_at,is_reinstatement
          1,7,2,2030-05-05 12:17:00,false
      - input: ref('stg_track_status')
        rows: []
      - input: ref('stg_race_control')
        rows: []
      - input: ref('base_pits')
        rows: []
    expect:
      format: csv
      rows: |
        lap_number,phase,is_counted_lap
        1,1,false
        2,1,false
        3,1,true
        4,1,false
        6,2,true
