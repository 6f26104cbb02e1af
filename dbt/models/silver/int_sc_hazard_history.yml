models:
  - name: int_sc_hazard_history
    description: >
      One row a circuit in a season with a Grand Prix there. It uses only earlier seasons, so a
      model trained on it cannot see its own answer.
    data_tests:
      - grain:
          arguments: {columns: [circuit_key, season]}
    columns:
      - name: prior_race_count
        description: Loaded races at this circuit in earlier seasons.
      - name: safety_car_rate_per_lap
        description: >
          Deployments a race lap, drawn toward the rate of all circuits. Null with no earlier
          season. `vsc_rate_per_lap` works alike.
        data_tests:
          - at_least:
              arguments: {lowest: 0}

unit_tests:
  - name: the_rate_uses_earlier_seasons_and_leans_on_all_circuits
    description: Three safety cars in 120 laps, all at circuit 1. The one in 2031 must not count.
    model: int_sc_hazard_history
    given:
      - input: ref('dim_sessions')
        format: csv
        rows: |
          session_key,session_kind,circuit_key,season
          1,race,1,2030
          2,race,2,2030
          3,race,1,2031
          4,race,3,2031
      - input: ref('int_lap_crossings')
        format: csv
        rows: |
          session_key,lap_number
          1,80
          2,40
          3,80
      - input: ref('fct_track_status')
        format: csv
        rows: |
          session_key,status_label
          1,safety_car
          1,safety_car
          1,safety_car
          2,all_clear
          3,safety_car
    expect:
      format: csv
      rows: |
        circuit_key,season,prior_race_count,safety_car_rate_per_lap
        1,2030,0,
        2,2030,0,
        1,2031,1,0.03
        3,2031,0,0.025
