models:
  - name: stg_telemetry
    description: One row a `car_data` sample. `fct_telemetry` describes the columns.
