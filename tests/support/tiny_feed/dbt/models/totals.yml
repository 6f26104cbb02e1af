models:
  - name: totals
    columns:
      - name: total
        data_tests: [not_null]
