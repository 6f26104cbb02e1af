models:
  - name: fct_telemetry
    description: One row a `car_data` sample, about 3.7 a second for each car.
    data_tests:
      - grain:
          arguments: {columns: [session_key, driver_number, sampled_at]}
    columns:
      - name: lap_number
        description: Null before the first lap, in the garage and after the last.
      - name: gear
        description: 0 is neutral. Null where the feed says more than 8.
      - name: throttle_pct
        description: Null where the feed has no reading, like `is_braking`.
      - name: is_drs_open
        description: Null for an undocumented code, and from 2026.
      - name: distance_m
        description: Along the lap, from speed and time. It is not rescaled to the circuit's length.
      - name: x
        description: With `y`, the nearest location fix within two seconds, in tenths of a metre.

unit_tests:
  - name: a_sample_gets_its_lap_its_distance_and_the_nearest_fix
    description: >
      The step across the line counts toward the new lap. The last sample is after the laps, and far
      from any fix.
    model: fct_telemetry
    given:
      - input: source('bronze', 'car_data')
        rows: []
      - input: source('bronze', 'locations')
        rows: []
      - input: ref('stg_telemetry')
        format: csv
        rows: |
          session_key,driver_number,sampled_at,speed_kph
          1,7,2030-05-05 12:00:00,360
          1,7,2030-05-05 12:00:01,360
          1,7,2030-05-05 12:00:02,180
          1,7,2030-05-05 12:00:03,180
          1,7,2030-05-05 12:00:09,100
      - input: ref('stg_locations')
        format: csv
        rows: |
          session_key,driver_number,sampled_at,x,y
          1,7,2030-05-05 12:00:00.4,1,1
          1,7,2030-05-05 12:00:01.2,2,2
          1,7,2030-05-05 12:00:02,,
          1,7,2030-05-05 12:00:02.9,3,3
      - input: ref('fct_laps')
        format: csv
        rows: |
          session_key,driver_number,lap_number,started_at,ended_at
          1,7,1,2030-05-05 12:00:00,2030-05-05 12:00:01.5
          1,7,2,2030-05-05 12:00:01.5,2030-05-05 12:00:04
    expect:
      format: csv
      rows: |
        sampled_at,lap_number,distance_m,x
        2030-05-05 12:00:00,1,0,1
        2030-05-05 12:00:01,1,100,2
        2030-05-05 12:00:02,2,50,2
        2030-05-05 12:00:03,2,100,3
        2030-05-05 12:00:09,,,
