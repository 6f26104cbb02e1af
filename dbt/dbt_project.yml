name: f1stream
profile: f1stream
require-dbt-version: ">=1.11.0"

flags:
  send_anonymous_usage_stats: false

# docs/modelling.md gives the reason for each. Change one with `f1stream build --vars`.
vars:
  clean_air_gap_s: 2.0
  fuel_effect_s_per_kg: 0.03
  race_fuel_kg: 100
  sprint_fuel_kg: 33
  min_degradation_laps: 5
  rolling_pace_laps: 5
  longest_pit_stop_s: 120
  hazard_prior_laps: 120

models:
  f1stream:
    staging:
      +schema: staging
      +materialized: view
    silver:
      +schema: silver
      +materialized: by_partition
      +meta: {partition_column: session_key}
      # On BigQuery. The other tables are clustered by their partition column alone.
      fct_telemetry: {+cluster_by: [session_key, driver_number]}
    gold:
      +schema: gold
      +materialized: by_partition
      +meta: {partition_column: session_key}

seeds:
  f1stream:
    +schema: staging
