models:
  - name: fct_pits
    description: One row a pass through the pit lane.
    data_tests:
      - grain:
          arguments: {columns: [session_key, driver_number, lap_number]}
    columns:
      - name: lap_number
        description: The in-lap in races and sprints, and the out-lap elsewhere.
      - name: lane_duration_s
        description: From entry to exit, any wait included.
      - name: stop_duration_s
        description: Stationary. The feed has it from late 2024, and not always then.
      - name: is_inferred
        description: >
          The feed has no row for it, so it is known from an out-lap alone and has no times.
      - name: is_red_flag_stop
        description: The car was in the pit lane under a red flag.
      - name: is_behind_safety_car
        description: The safety car led the field through the pit lane.
      - name: is_neutralised
        description: The car came in under a safety car or a virtual one.
      - name: is_penalty
        description: It served a drive-through or a stop-go.
      - name: is_real_stop
        description: >
          A racing stop: no red flag, no pass behind the safety car, no penalty and no spell in the
          garage.
        data_tests:
          - not_null
      - name: position_before
        description: At the end of the lap before the in-lap, or on the grid.
      - name: position_after
        description: At the end of the out-lap.

unit_tests:
  - name: a_stop_has_the_positions_either_side_of_it
    description: The in-lap's own position is neither.
    model: fct_pits
    given:
      - input: ref('stg_pits')
        format: csv
        rows: |
          session_key,driver_number,lap_number
          1,7,1
          1,7,10
      - input: ref('base_grid')
        format: csv
        rows: |
          session_key,driver_number,grid_position
          1,7,6
      - input: ref('int_lap_crossings')
        format: csv
        rows: |
          session_key,driver_number,lap_number,position
          1,7,2,19
          1,7,9,8
          1,7,10,9
          1,7,11,14
    expect:
      format: csv
      rows: |
        lap_number,position_before,position_after
        1,6,19
        10,8,14
