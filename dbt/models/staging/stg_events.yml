models:
  - name: stg_events
    description: >
      One row a penalty, a retirement or a line of your `events.csv`. `fct_events` describes the
      columns.
