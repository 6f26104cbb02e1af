{{ config(materialized='table', meta={'partition_column': none}) }}

{%- set prior_laps = var('hazard_prior_laps') %}

with distances as (
    select session_key, max(lap_number) as lap_count
    from {{ ref('int_lap_crossings') }}
    group by session_key
),

-- A race with no race control messages has no periods, and is left out rather than taken as calm.
races as (
    select
        sessions.circuit_key,
        sessions.season,
        distances.lap_count,
        {{ count_if("periods.status_label = 'safety_car'") }} as safety_car_count,
        {{ count_if("periods.status_label = 'vsc'") }} as vsc_count
    from {{ ref('dim_sessions') }} as sessions
    inner join distances on sessions.session_key = distances.session_key
    inner join {{ ref('fct_track_status') }} as periods
        on sessions.session_key = periods.session_key
    where sessions.session_kind = 'race'
    group by sessions.session_key, sessions.circuit_key, sessions.season, distances.lap_count
),

visits as (
    select circuit_key, season, min(circuit_name) as circuit_name
    from {{ ref('dim_sessions') }}
    where session_kind = 'race' and circuit_key is not null and season is not null
    group by circuit_key, season
),

history as (
    select
        visits.circuit_key,
        visits.season,
        {{ count_if('races.circuit_key = visits.circuit_key') }} as prior_race_count
        {%- for column in ('lap_count', 'safety_car_count', 'vsc_count') %},
        {{ sum_integers('if(races.circuit_key = visits.circuit_key, races.' ~ column ~ ', 0)') }}
            as prior_{{ column }},
        {{ sum_integers('races.' ~ column) }} as overall_{{ column }}
        {%- endfor %}
    from visits
    cross join races
    where races.season < visits.season
    group by visits.circuit_key, visits.season
)

select
    visits.circuit_key,
    visits.season,
    visits.circuit_name,
    coalesce(history.prior_race_count, 0) as prior_race_count,
    coalesce(history.prior_lap_count, 0) as prior_lap_count
    {%- for kind in ('safety_car', 'vsc') %},
    coalesce(history.prior_{{ kind }}_count, 0) as prior_{{ kind }}_count,
    round(
        1000000 * (
            history.prior_{{ kind }}_count
            + {{ prior_laps }} * history.overall_{{ kind }}_count
            / nullif(history.overall_lap_count, 0)
        ) / nullif(history.prior_lap_count + {{ prior_laps }}, 0)
    ) / 1000000 as {{ kind }}_rate_per_lap
    {%- endfor %}
from visits
left join history on visits.circuit_key = history.circuit_key and visits.season = history.season
