models:
  - name: base_penalties
    description: >
      One row a penalty that race control announced. The notice that it was served is no second one.

unit_tests:
  - name: a_penalty_is_counted_when_given
    description: Not when it is served or looked into.
    model: base_penalties
    given:
      - input: ref('stg_race_control')
        format: csv
        rows: |
          session_key,message
          1,FIA STEWARDS: 5 SECOND TIME PENALTY FOR CAR 7 (AAA) - CONTACT WITH CAR 8
          1,FIA STEWARDS: PENALTY SERVED - 5 SECOND TIME PENALTY FOR CAR 7 (AAA)
          1,FIA STEWARDS: 10 SECOND STOP/GO PENALTY FOR CAR 8 (BBB)
          1,FIA STEWARDS: DRIVE THROUGH PENALTY FOR CAR 9 (CCC)
          1,INCIDENT INVOLVING CAR 9 (CCC) NOTED - SERVING PENALTY INCORRECTLY
    expect:
      format: csv
      rows: |
        driver_number,penalty_type,penalty_s
        7,time_penalty,5
        8,stop_go_penalty,10
        9,drive_through_penalty,
