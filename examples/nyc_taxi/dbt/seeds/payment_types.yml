seeds:
  - name: payment_types
    description: The codes in the Taxi and Limousine Commission's data dictionaries.
    config:
      column_types: {payment_type_id: int64}
    columns:
      - name: payment_type_id
        data_tests: [unique, not_null]
      - name: payment_type
        data_tests: [unique, not_null]
