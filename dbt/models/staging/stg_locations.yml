models:
  - name: stg_locations
    description: >
      One row a location sample, in tenths of a metre. The feed's (0, 0, 0) means no fix, and is
      null here.
