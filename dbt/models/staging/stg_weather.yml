models:
  - name: stg_weather
    description: One row a lap, with the latest weather reading at or before its start.

unit_tests:
  - name: a_lap_takes_the_latest_reading_at_its_start
    description: Never a later one, however near.
    model: stg_weather
    given:
      - input: ref('base_laps')
        format: csv
        rows: |
          session_key,driver_number,lap_number,started_at
          1,7,1,2030-05-05 11:59:00
          1,7,2,2030-05-05 12:00:59
          1,7,3,2030-05-05 12:01:00
          1,7,4,
      - input: ref('base_weather')
        format: csv
        rows: |
          session_key,measured_at,track_temperature_c
          1,2030-05-05 12:00:00,30
          1,2030-05-05 12:01:00,31
    expect:
      format: csv
      rows: |
        lap_number,track_temperature_c
        1,
        2,30
        3,31
        4,
