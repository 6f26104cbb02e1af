models:
  - name: gold_qualifying_teammate_gap
    description: One row a driver who had a team-mate in qualifying or sprint qualifying.
    data_tests:
      - grain:
          arguments: {columns: [session_key, driver_number]}
    columns:
      - name: phase
        description: The last in which both set a time. Null, like the gap, if there is none.
        data_tests:
          - accepted_values:
              arguments: {values: [1, 2, 3], quote: false}
      - name: gap_s
        description: Negative is faster than the team-mate.
      - name: gap_pct
        description: Of the team-mate's time.
      - name: is_official
        description: Both times come from the results, not from counted laps.

unit_tests:
  - name: the_gap_is_from_the_last_phase_that_both_have
    description: >
      Official times lead, since car 1's best lap is missing. Cars 3 and 4 have none, and car 3's
      best lap was deleted.
    model: gold_qualifying_teammate_gap
    given:
      - input: ref('dim_sessions')
        format: csv
        rows: |
          session_key,is_qualifying
          1,true
      - input: ref('dim_drivers')
        format: csv
        rows: |
          session_key,driver_number
          1,1
          1,2
          1,3
          1,4
      - input: ref('int_teammates')
        format: csv
        rows: |
          session_key,driver_number,teammate_number
          1,1,2
          1,3,4
      - input: ref('fct_results')
        format: csv
        rows: |
          session_key,driver_number,q1_s,q2_s,q3_s
          1,1,81,79.6,79
          1,2,80.5,80,
      - input: ref('fct_laps')
        format: csv
        rows: |
          session_key,driver_number,phase,lap_time_s,is_counted_lap
          1,1,2,85,true
          1,3,1,79,false
          1,3,1,81,true
          1,4,1,80,true
    expect:
      format: csv
      rows: |
        driver_number,phase,gap_s,gap_pct,is_official
        1,2,-0.4,-0.5,true
        3,1,1,1.25,false
