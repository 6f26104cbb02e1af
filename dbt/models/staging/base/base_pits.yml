models:
  - name: base_pits
    description: One row a `pit` row of the feed.
    columns:
      - name: lane_duration_s
        description: From `lane_duration`, or in older data `pit_duration`.
