models:
  - name: stg_laps_practice
    description: >
      One row a lap of practice or testing, or of a session that the calendar lacks. `fct_laps`
      describes the columns.
