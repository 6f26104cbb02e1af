models:
  - name: stg_stints
    description: >
      One row a stint as the feed has it, which may overlap another or be false. `fct_stints`
      repairs them.
    columns:
      - name: is_inverted
        description: It ends before it starts.
