models:
  - name: int_teammates
    description: One row a driver whose team ran exactly two cars in the session.
    data_tests:
      - grain:
          arguments: {columns: [session_key, driver_number]}
