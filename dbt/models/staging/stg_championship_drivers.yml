models:
  - name: stg_championship_drivers
    description: >
      One row a driver's standing around a race. It is the feed's live prediction, and can miss
      later penalties.
