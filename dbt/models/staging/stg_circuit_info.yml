models:
  - name: stg_circuit_info
    description: One row a corner of a circuit in a season. Empty when the corner source is off.
    columns:
      - name: corner_order
        description: The corner's place along the lap, from 1. Turn 9A follows turn 9.
      - name: x
        description: With `y`, the corner's place in the coordinates of `fct_telemetry`.
