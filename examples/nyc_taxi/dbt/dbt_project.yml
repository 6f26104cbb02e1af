name: nyc_taxi
profile: f1stream

flags:
  send_anonymous_usage_stats: false

vars:
  # Refunds and disputes appear as trips with a negative total.
  include_negative_totals: true

# De-duplicating a month holds every trip, so let it spill to disk.
on-run-start: "{{ \"set memory_limit = '400MB'\" if target.type == 'duckdb' }}"

seeds:
  +schema: staging
