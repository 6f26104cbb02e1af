models:
  - name: stg_results
    description: One row a driver's result in a session. `fct_results` describes the columns.

unit_tests:
  - name: an_unplaced_car_that_ran_the_distance_was_disqualified
    description: Car 3 retired late and is classified. Car 4 ran too few laps to be.
    model: stg_results
    given:
      - input: ref('stg_sessions')
        format: csv
        rows: |
          session_key,is_race
          1,true
      - input: ref('base_results')
        format: csv
        rows: |
          session_key,driver_number,position,laps_completed,is_marked_dnf,is_marked_dns,is_marked_dsq
          1,1,1,50,false,false,false
          1,2,,50,false,false,false
          1,3,2,47,true,false,false
          1,4,,30,false,false,false
          1,5,,0,false,true,false
      - input: ref('base_grid')
        rows: []
    expect:
      format: csv
      rows: |
        driver_number,is_classified,is_dnf,is_dns,is_dsq
        1,true,false,false,false
        2,false,false,false,true
        3,true,true,false,false
        4,false,false,false,false
        5,false,false,true,false
