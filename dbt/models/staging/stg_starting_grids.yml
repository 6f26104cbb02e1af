models:
  - name: stg_starting_grids
    description: One row a grid slot, under the key of the qualifying session that set it.
