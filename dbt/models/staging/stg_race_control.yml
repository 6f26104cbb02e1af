models:
  - name: stg_race_control
    description: One row a race control message.
    columns:
      - name: message
        description: The text, in capitals.
      - name: driver_number
        description: The first car that the message names.
      - name: signal
        description: >
          What the message means for the session or the track, in any season's wording. Null for
          most messages, and `unknown` for safety car wording that is new.
