models:
  - name: stg_intervals
    description: One row a reading of a car's gaps in a race. `fct_intervals` describes the columns.
