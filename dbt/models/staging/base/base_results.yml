models:
  - name: base_results
    description: One row a driver's line in the results table, decoded but not yet judged.
