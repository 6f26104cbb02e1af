models:
  - name: dim_drivers
    description: >
      One row a driver who is listed in a session, drove in it or has a result. Blanks are filled
      from the meeting's other sessions.
    data_tests:
      - grain:
          arguments: {columns: [session_key, driver_number]}
    columns:
      - name: driver_id
        description: The person's three letters, which outlast a change of number, team or spelling.
      - name: team_colour
        description: Six hex digits in capitals, without `#`.
