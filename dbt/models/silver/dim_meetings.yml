models:
  - name: dim_meetings
    description: >
      One row a Grand Prix weekend or test. One that only its sessions mention is named after its
      location.
    data_tests:
      - grain:
          arguments: {columns: [meeting_key]}
