models:
  - name: stg_championship_teams
    description: >
      One row a team's standing around a race, as provisional as the drivers'. The name can be null.
