models:
  - name: gold_tyre_degradation
    description: One row a stint of a race or sprint.
    data_tests:
      - grain:
          arguments: {columns: [session_key, driver_number, stint_number]}
    columns:
      - name: raw_slope_s_per_lap
        description: >
          The least-squares trend of its valid laps. Null with fewer than `min_degradation_laps`.
      - name: fuel_correction_s_per_lap
        description: What burning fuel gains each lap.
      - name: degradation_s_per_lap
        description: The sum of the two. A track that dries or gains grip makes it negative.

unit_tests:
  - name: degradation_is_the_trend_plus_the_fuel_gain
    description: >
      100 kg over 50 laps at 0.03 s a kg gains 0.06 s a lap. The second stint is too short to fit.
    model: gold_tyre_degradation
    given:
      - input: ref('fct_laps')
        format: csv
        rows: |
          session_key,driver_number,stint_number,lap_number,lap_time_s,is_valid_lap
          1,7,1,2,90.0,true
          1,7,1,3,90.1,true
          1,7,1,4,120,false
          1,7,1,5,90.3,true
          1,7,1,6,90.4,true
          1,7,1,7,90.5,true
          1,7,2,10,89,true
          1,7,2,11,90,true
      - input: ref('fct_stints')
        format: csv
        rows: |
          session_key,driver_number,stint_number
          1,7,1
          1,7,2
      - input: ref('fct_results')
        format: csv
        rows: |
          session_key,laps_completed
          1,50
      - input: ref('dim_sessions')
        format: csv
        rows: |
          session_key,session_kind,is_race
          1,race,true
      - input: ref('int_lap_crossings')
        rows: []
      - input: ref('dim_drivers')
        rows: []
    expect:
      format: csv
      rows: |
        stint_number,valid_lap_count,raw_slope_s_per_lap,degradation_s_per_lap
        1,5,0.1,0.16
        2,2,,
