models:
  - name: base_grid
    description: One row a car that had a grid slot in a race or sprint.
    columns:
      - name: grid_position
        description: From the grid filed under qualifying, else the car's first `position` row.

unit_tests:
  - name: the_filed_grid_outranks_the_first_position
    description: A sprint takes its grid from sprint qualifying.
    model: base_grid
    given:
      - input: ref('stg_sessions')
        format: csv
        rows: |
          session_key,meeting_key,session_kind,is_race
          1,9,sprint_qualifying,false
          2,9,sprint,true
          3,9,qualifying,false
          4,9,race,true
      - input: ref('stg_starting_grids')
        format: csv
        rows: |
          session_key,driver_number,grid_position
          1,7,5
          3,7,2
      - input: ref('stg_positions')
        format: csv
        rows: |
          session_key,driver_number,changed_at,position
          4,7,2030-05-05 11:00:00,9
          4,8,2030-05-05 11:00:00,3
          4,8,2030-05-05 12:04:00,1
    expect:
      format: csv
      rows: |
        session_key,driver_number,grid_position
        2,7,5
        4,7,2
        4,8,3
