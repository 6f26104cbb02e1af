models:
  - name: dim_compounds_season
    description: One row a tyre compound in a season, over the sessions that are loaded.
    data_tests:
      - grain:
          arguments: {columns: [season, compound]}
    columns:
      - name: median_race_stint_laps
        description: Over races and sprints.
      - name: allocations
        description: The Pirelli compounds that it stood for, from your `tyre_allocations.csv`.

unit_tests:
  - name: a_compound_gathers_its_stints_and_allocations
    description: Practice runs count as use, but not toward stint lengths.
    model: dim_compounds_season
    given:
      - input: ref('fct_stints')
        format: csv
        rows: |
          session_key,compound,lap_count
          1,SOFT,10
          2,SOFT,15
          3,SOFT,2
      - input: ref('dim_sessions')
        format: csv
        rows: |
          session_key,meeting_key,season,is_race
          1,1,2030,true
          2,2,2030,true
          3,3,2030,false
      - input: ref('stg_tyre_allocations')
        format: csv
        rows: |
          meeting_key,soft_compound
          1,C5
          2,C3
    expect:
      format: csv
      rows: |
        compound,lap_count,median_race_stint_laps,allocations
        SOFT,27,12.5,"C3, C5"
