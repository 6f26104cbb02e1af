models:
  - name: trips_by_day
    description: One row a day, taxi type and payment type.
    config: {schema: gold, materialized: table}
    columns:
      - name: trip_count
        data_tests: [not_null, not_negative]
      - name: revenue_usd
        description: The sum of the trips' totals, refunds included unless the variable says not.
