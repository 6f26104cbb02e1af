models:
  - name: stg_sector_times
    description: One row for each of a lap's three sectors.
    columns:
      - name: end_speed_kph
        description: The speed at the intermediate point that ends sector 1 or 2.
