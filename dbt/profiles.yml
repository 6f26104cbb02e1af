# f1stream sets these variables when it runs dbt. The defaults suit the copy of this project
# that it keeps in <home>/dbt/project.
f1stream:
  target: "{{ env_var('F1STREAM_DBT_TARGET', 'duckdb') }}"
  outputs:
    duckdb:
      type: duckdb
      # Only dbt opens this file. Readers see what f1stream publishes from it.
      path: "{{ env_var('F1STREAM_DBT_WAREHOUSE', '../../warehouse') }}/private/f1stream.duckdb"
      schema: gold
      threads: 2
      config_options:
        autoinstall_known_extensions: false
      settings:
        TimeZone: UTC
        # DuckDB underestimates the rows of a staging view, and would pick a quadratic plan.
        asof_loop_join_threshold: 0
      plugins:
        - module: loaders.warehouse.local.dbt_plugin
          config:
            folder: "{{ env_var('F1STREAM_DBT_WAREHOUSE', '../../warehouse') }}"
            schemas: "{{ env_var('F1STREAM_DBT_SCHEMAS', '') }}"
    bigquery: &bigquery
      type: bigquery
      method: oauth  # Google's default credentials
      project: "{{ env_var('F1STREAM_BIGQUERY_PROJECT') }}"
      dataset: "{{ env_var('F1STREAM_DATASET_PREFIX', '') }}gold"
      location: "{{ env_var('F1STREAM_BIGQUERY_LOCATION', 'US') }}"
      maximum_bytes_billed: "{{ env_var('F1STREAM_BIGQUERY_MAX_BYTES_BILLED', '107374182400') | int }}"
      threads: 8
      job_execution_timeout_seconds: 3600
    bigquery_emulator:
      <<: *bigquery
      api_endpoint: "{{ env_var('F1STREAM_BIGQUERY_REST_URL') }}"
      # A fixed token, so that no credentials are looked up or sent.
      method: oauth-secrets
      token: none
      threads: 2
      job_retries: 0
      job_retry_deadline_seconds: 15
