models:
  - name: stg_meetings
    description: One row a Grand Prix weekend or test in the calendar.
