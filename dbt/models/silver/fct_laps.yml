models:
  - name: fct_laps
    description: One row a lap of any session.
    data_tests:
      - grain:
          arguments: {columns: [session_key, driver_number, lap_number]}
    columns:
      - name: phase
        description: 1 to 3 in qualifying, by the lap's start.
      - name: started_at
        description: Good to a few tenths of a second. Use `lap_time_s` for timing.
      - name: ended_at
        description: When the car crossed the line. Null while the lap is unfinished.
      - name: lap_time_s
        description: >
          Null if the lap was not finished. Lap 1 is timed differently from the official tables.
      - name: is_pit_lap
        description: An in-lap (`is_pit_in_lap`) or an out-lap (`is_pit_out_lap`).
      - name: is_deleted
        description: Race control deleted the time, and did not reinstate it.
      - name: is_accurate
        description: It has a time, and its three sectors add up to it.
      - name: is_safety_car_lap
        description: Any part of it was under a safety car.
      - name: is_vsc_lap
        description: Any part of it was under a virtual safety car.
      - name: is_red_flag_lap
        description: Any part of it was under a red flag, or it is the out-lap after one.
      - name: is_restart_lap
        description: It restarts a race after a red flag, or follows the safety car until then.
      - name: is_valid_lap
        description: >
          Fit to judge pace by: accurate, after lap 1, and with none of the other flags.
        data_tests:
          - not_null
      - name: is_counted_lap
        description: In qualifying, its time counts for its phase.
      - name: position
        description: At the lap's end, in races and sprints.
      - name: gap_to_leader_s
        description: Behind the first car to finish this lap.
      - name: gap_to_car_ahead_s
        description: Behind the car one position ahead.
      - name: gap_on_track_s
        description: >
          Behind the car ahead on the road, lapped or not. `gap_on_track_at_start_s` is the same a
          lap earlier.
      - name: is_clean_air
        description: The road ahead was clear by `clean_air_gap_s` at both ends of the lap.
      - name: stint_number
        description: Null only if the feed has no stint for the driver.
      - name: tyre_age_laps
        description: >
          Laps on the set before this one. Approximate: the feed gives some used sets as new.
      - name: track_temperature_c
        description: >
          Like the other weather columns, the latest reading at or before the lap's start.

unit_tests:
  - name: clean_air_needs_a_clear_road_at_both_ends
    description: Tyre age counts the laps before this one.
    model: fct_laps
    given:
      - input: ref('base_flagged_laps')
        format: csv
        rows: |
          session_key,driver_number,lap_number
          1,7,1
          1,7,2
          1,7,3
          1,7,4
      - input: ref('int_lap_crossings')
        format: csv
        rows: |
          session_key,driver_number,lap_number,gap_on_track_s
          1,7,1,0.8
          1,7,2,2.5
          1,7,3,2.0
          1,7,4,1.9
      - input: ref('fct_stints')
        format: csv
        rows: |
          session_key,driver_number,first_lap,last_lap,tyre_age_at_start_laps
          1,7,1,2,3
          1,7,3,4,0
      - input: ref('stg_weather')
        rows: []
    expect:
      format: csv
      rows: |
        lap_number,is_clean_air,tyre_age_laps
        1,false,3
        2,false,4
        3,true,0
        4,false,1
