models:
  - name: stg_load_audit
    description: One row a loaded batch, with what later batches have made of it.
    columns:
      - name: is_superseded
        description: Later snapshots cover its whole window.
      - name: is_partition_whole
        description: The snapshots of its entity and partition together cover all time.
