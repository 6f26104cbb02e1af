models:
  - name: gold_teammate_head_to_head
    description: One row a pair of team-mates in a season. Driver A is the one whose id sorts first.
    data_tests:
      - grain:
          arguments: {columns: [season, driver_a_id, driver_b_id]}
    columns:
      - name: driver_a_qualifying_wins
        description: Grand Prix qualifying sessions in which A was placed ahead.
      - name: driver_a_race_wins
        description: >
          Grands Prix in which A was classified ahead, or alone of the two. Sprints are counted
          apart.
      - name: median_qualifying_gap_s
        description: Negative if A is faster.
      - name: driver_a_points
        description: From the races and sprints that they drove as team-mates.

unit_tests:
  - name: a_person_is_the_same_under_another_number
    description: In the third race neither is classified, so nobody scores.
    model: gold_teammate_head_to_head
    given:
      - input: ref('dim_sessions')
        format: csv
        rows: |
          session_key,season,session_kind
          1,2030,race
          2,2030,race
          3,2030,race
      - input: ref('dim_drivers')
        format: csv
        rows: |
          session_key,driver_number,driver_id,full_name
          1,38,AAA,A. Name
          1,8,BBB,B. Name
          2,50,AAA,A. B. Name
          2,8,BBB,B. Name
          3,50,AAA,A. B. Name
          3,8,BBB,B. Name
      - input: ref('int_teammates')
        format: csv
        rows: |
          session_key,driver_number,teammate_number
          1,38,8
          1,8,38
          2,50,8
          3,50,8
      - input: ref('fct_results')
        format: csv
        rows: |
          session_key,driver_number,position,is_classified,points
          1,38,1,true,25
          1,8,2,true,18
          2,50,10,true,1
          2,8,,false,0
          3,50,,false,0
          3,8,,false,0
      - input: ref('gold_qualifying_teammate_gap')
        rows: []
    expect:
      format: csv
      rows: |
        driver_a_name,race_count,driver_a_race_wins,driver_b_race_wins,driver_a_points,driver_b_points
        A. B. Name,3,2,0,26,18
