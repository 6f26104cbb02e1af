models:
  - name: stg_team_radio
    description: One row a radio clip.
