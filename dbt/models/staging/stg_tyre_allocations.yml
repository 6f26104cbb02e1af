models:
  - name: stg_tyre_allocations
    description: One row a meeting in your `tyre_allocations.csv`.
