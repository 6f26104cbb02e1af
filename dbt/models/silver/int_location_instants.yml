models:
  - name: int_location_instants
    description: >
      One row an instant at which cars were located, with how many. Coverage reads this in place of
      every sample.
