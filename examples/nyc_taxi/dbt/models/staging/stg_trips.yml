models:
  - name: stg_trips
    description: One row a distinct trip in a month's file. A build replaces only changed months.
    config:
      schema: staging
      materialized: by_partition
      meta: {partition_column: file_month}
      cluster_by: [file_month]
    columns:
      - name: picked_up_at
        description: On New York's clocks, with no zone.
      - name: payment_type
        description: Null when the trip has no code, or one that the lookup lacks.
      - name: is_outside_month
        description: The meter dated the trip in another month than its file's.
