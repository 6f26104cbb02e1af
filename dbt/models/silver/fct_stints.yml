models:
  - name: fct_stints
    description: One row a run on one set of tyres. A driver's stints cover each lap once.
    data_tests:
      - grain:
          arguments: {columns: [session_key, driver_number, stint_number]}
    columns:
      - name: stint_number
        description: From 1, counted after the repairs.
      - name: compound
        description: Null if unknown.
      - name: lap_count
        description: From `first_lap` to `last_lap`, both included.
        data_tests:
          - at_least:
              arguments: {lowest: 1}

unit_tests:
  - name: a_shared_lap_goes_to_the_stint_that_it_is_the_out_lap_of
    description: In the race lap 3 is the in-lap, and in practice the out-lap.
    model: fct_stints
    given:
      - input: ref('stg_stints')
        format: csv
        rows: |
          session_key,driver_number,stint_number,first_lap,last_lap
          1,7,1,1,3
          1,7,2,3,9
          2,7,1,1,3
          2,7,2,3,5
      - input: ref('base_laps')
        format: csv
        rows: |
          session_key,is_race,driver_number,lap_number,is_pit_out_lap,is_next_pit_out_lap
          1,true,7,3,false,true
          1,true,7,5,false,
          2,false,7,3,true,false
          2,false,7,5,false,
      - input: ref('base_results')
        rows: []
      - input: ref('dim_sessions')
        rows: []
      - input: ref('fct_pits')
        rows: []
    expect:
      format: csv
      rows: |
        session_key,stint_number,first_lap,last_lap
        1,1,1,3
        1,2,4,5
        2,1,1,2
        2,2,3,5

  - name: a_pass_behind_the_safety_car_opens_no_stint
    description: Unless the compound changes, as at the second pass.
    model: fct_stints
    given:
      - input: ref('stg_stints')
        format: csv
        rows: |
          session_key,driver_number,stint_number,first_lap,last_lap,compound
          1,7,1,1,2,MEDIUM
          1,7,2,3,3,MEDIUM
          1,7,3,4,9,HARD
      - input: ref('fct_pits')
        format: csv
        rows: |
          session_key,driver_number,lap_number,is_behind_safety_car,is_penalty,is_red_flag_stop
          1,7,2,true,false,false
          1,7,3,true,false,false
      - input: ref('base_laps')
        rows: []
      - input: ref('base_results')
        rows: []
      - input: ref('dim_sessions')
        rows: []
    expect:
      format: csv
      rows: |
        stint_number,compound,first_lap,last_lap
        1,MEDIUM,1,3
        2,HARD,4,9
