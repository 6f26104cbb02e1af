models:
  - name: stg_drivers
    description: >
      One row a driver in a session. Where a reply repeats one, each field comes from the fullest
      row that has it.
