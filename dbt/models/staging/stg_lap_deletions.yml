models:
  - name: stg_lap_deletions
    description: One row a message that deletes or reinstates a lap time.
    columns:
      - name: lap_number
        description: The lap that it means, or null if that was not found.
      - name: matched_by
        description: >
          `lap_time`, `clock` or `lap_number`, tried in that order.

unit_tests:
  - name: a_deletion_is_matched_by_time_then_clock_then_number
    description: Outside races a lap number is not trusted, so the last message finds no lap.
    model: stg_lap_deletions
    given:
      - input: ref('stg_sessions')
        format: csv
        rows: |
          session_key,utc_offset_s
          1,7200
          2,7200
      - input: ref('base_laps')
        format: csv
        rows: |
          session_key,is_race,driver_number,lap_number,started_at,ended_at,lap_time_s
          1,true,7,2,2030-05-05 12:00:00,2030-05-05 12:01:30,90.123
          1,true,7,3,2030-05-05 12:01:30,2030-05-05 12:03:00,90.456
          1,true,7,4,,,
          2,false,7,4,,,
      - input: ref('stg_race_control')
        format: csv
        rows: |
          session_key,driver_number,sent_at,message
          1,7,2030-05-05 12:10:00,CAR 7 (AAA) TIME 1:30.123 DELETED - LAP 3 14:02:00
          1,7,2030-05-05 12:11:00,CAR 7 (AAA) LAP DELETED - LAP 4 14:02:00 (PIT)
          1,7,2030-05-05 12:12:00,CAR 7 (AAA) LAP DELETED - LAP 4 14:04:00 (PIT)
          2,7,2030-05-05 12:13:00,CAR 7 (AAA) LAP DELETED - LAP 4 14:04:00 (PIT)
    expect:
      format: csv
      rows: |
        sent_at,lap_number,matched_by
        2030-05-05 12:10:00,2,lap_time
        2030-05-05 12:11:00,3,clock
        2030-05-05 12:12:00,4,lap_number
        2030-05-05 12:13:00,,
