# Generated from the .avsc files by `make sources`. Edit those, not this.
sources:
  - name: bronze
    schema: "{{ env_var('F1STREAM_DATASET_PREFIX', '') }}bronze"
    config:
      loaded_at_field: _loaded_at
      # Long enough for a summer break; it only ever warns.
      freshness: {warn_after: {count: 35, period: day}}
    tables:
      - name: load_audit
        description: One row for each batch ever loaded.
        config: {loaded_at_field: loaded_at}
      - name: rejects
        description: Rows that could not be decoded, each with its text and the reason.
        config: {loaded_at_field: loaded_at, freshness: null}
      - name: car_data
        description: "A telemetry sample, about 3.7 a second for each car."
        config:
          meta: {"key": ["session_key", "driver_number", "date"], "time_field": "date"}
      - name: championship_drivers
        description: "A driver's provisional standing before and after a race."
        config:
          meta: {"key": ["session_key", "driver_number"], "time_field": null}
      - name: championship_teams
        description: "A team's provisional standing. The name can be null, so there is no key."
        config:
          meta: {"key": [], "time_field": null}
      - name: circuit_corners
        description: "A corner, from MultiViewer. The batch's partition names the circuit and the season."
        config:
          meta: {"key": ["number", "letter"], "time_field": null}
      - name: drivers
        description: "A driver in a session. Replies can repeat one, half empty."
        config:
          meta: {"key": ["session_key", "driver_number"], "time_field": null}
      - name: intervals
        description: "Gaps in a race, about every four seconds a car: seconds, or text such as +1 LAP."
        config:
          meta: {"key": ["session_key", "driver_number", "date"], "time_field": "date"}
      - name: laps
        description: "A lap. It appears nearly empty when it begins and is revised until it ends."
        config:
          meta: {"key": ["session_key", "driver_number", "lap_number"], "time_field": null}
      - name: locations
        description: "A car's place on track in tenths of a metre, about 3.7 a second."
        config:
          meta: {"key": ["session_key", "driver_number", "date"], "time_field": "date"}
      - name: meetings
        description: "A Grand Prix weekend or a test."
        config:
          meta: {"key": ["meeting_key"], "time_field": null}
      - name: overtakes
        description: "A place changing hands, through pit stops and penalties too."
        config:
          meta: {"key": ["session_key", "date", "overtaking_driver_number", "overtaken_driver_number"], "time_field": "date"}
      - name: pits
        description: "A pass through the pit lane. Its date can be revised too."
        config:
          meta: {"key": ["session_key", "driver_number", "lap_number"], "time_field": "date"}
      - name: positions
        description: "A car's opening position, then each change."
        config:
          meta: {"key": ["session_key", "driver_number", "date"], "time_field": "date"}
      - name: race_control
        description: "A flag, a message from race control or a change of session status."
        config:
          meta: {"key": ["session_key", "date", "driver_number", "lap_number", "category", "flag", "scope", "sector", "message"], "time_field": "date"}
      - name: session_results
        description: "A driver's classification. In qualifying, duration and gap hold one value a phase."
        config:
          meta: {"key": ["session_key", "driver_number"], "time_field": null}
      - name: sessions
        description: "A session as scheduled, which is not always as it ran."
        config:
          meta: {"key": ["session_key"], "time_field": null}
      - name: starting_grids
        description: "A grid slot, filed under the qualifying session that set it."
        config:
          meta: {"key": ["session_key", "driver_number"], "time_field": null}
      - name: stints
        description: "A run on one set of tyres, revised every lap."
        config:
          meta: {"key": ["session_key", "driver_number", "stint_number"], "time_field": null}
      - name: team_radio
        description: "A published radio clip."
        config:
          meta: {"key": ["session_key", "driver_number", "date"], "time_field": "date"}
      - name: weather
        description: "A weather reading, once a minute."
        config:
          meta: {"key": ["session_key", "date"], "time_field": "date"}
