models:
  - name: stg_sessions
    description: One row a session in the calendar. `dim_sessions` describes the columns.
