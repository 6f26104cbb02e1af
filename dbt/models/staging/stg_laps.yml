models:
  - name: stg_laps
    description: One row a race or sprint lap. `fct_laps` describes the columns.
