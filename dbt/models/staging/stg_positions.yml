models:
  - name: stg_positions
    description: One row a change in a car's position, as the live feed told it.
