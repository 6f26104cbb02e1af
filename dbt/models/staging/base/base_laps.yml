models:
  - name: base_laps
    description: >
      One row a lap of any session, placed in time. Readers want `stg_laps` or `fct_laps`.
    columns:
      - name: started_at
        description: >
          The feed's start, else one worked out from the neighbouring laps. Lap 1 of a race starts
          when the race does.
      - name: ended_at
        description: >
          When the car crossed the line: the next lap's start, else start plus duration.
