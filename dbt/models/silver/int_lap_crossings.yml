models:
  - name: int_lap_crossings
    description: >
      One row a crossing of the timing line in a race or sprint, with the order and the gaps there.
    data_tests:
      - grain:
          arguments: {columns: [session_key, driver_number, lap_number]}

unit_tests:
  - name: position_is_the_order_at_the_line
    description: >
      Cars 1 and 2 share a timestamp, and lap times part them. Car 3's lap is missing, yet it holds
      its place.
    model: int_lap_crossings
    given:
      - input: ref('base_laps')
        format: csv
        rows: |
          session_key,is_race,driver_number,lap_number,started_at,ended_at,lap_time_s
          1,true,1,1,2030-05-05 12:00:00,2030-05-05 12:01:30,90.2
          1,true,2,1,2030-05-05 12:00:00,2030-05-05 12:01:30,90.1
          1,true,3,2,2030-05-05 12:01:32,,
          1,true,4,1,2030-05-05 12:00:00,2030-05-05 12:01:35,95
    expect:
      format: csv
      rows: |
        driver_number,lap_number,position,gap_to_leader_s,gap_to_car_ahead_s
        2,1,1,0,
        1,1,2,0,0
        3,1,3,2,2
        4,1,4,5,3
