models:
  - name: stg_laps_qualifying
    description: >
      One row a lap of qualifying or sprint qualifying, with its `phase`. `fct_laps` describes the
      columns.
