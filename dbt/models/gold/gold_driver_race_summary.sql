with laps as (
    select * from {{ scoped('fct_laps') }} as laps
),

pace as (
    select
        session_key,
        driver_number,
        {{ count_if('is_valid_lap') }} as valid_lap_count,
        {{ count_if('position = 1') }} as laps_led,
        min(if(not is_deleted and lap_number > 1, lap_time_s, null)) as best_lap_time_s,
        {{ exact_median('if(is_valid_lap, lap_time_s, null)') }} as median_pace_s,
        {{ exact_median('if(is_valid_lap and is_clean_air, lap_time_s, null)') }} as median_clean_pace_s
    from laps
    group by session_key, driver_number
),

-- The order on the road: most laps first, then first across the line, before any penalty.
last_crossings as (
    select laps.session_key, laps.driver_number, laps.lap_number, laps.ended_at
    from laps
    left join {{ scoped('fct_results') }} as results on {{ same_driver('laps', 'results') }}
    where laps.position is not null and laps.lap_number <= coalesce(results.laps_completed, laps.lap_number)
    qualify
        row_number() over (partition by laps.session_key, laps.driver_number order by laps.lap_number desc) = 1
        -- Where the last lap is missing, the place on the road is unknown.
        and laps.lap_number = coalesce(results.laps_completed, laps.lap_number)
),

road_order as (
    select
        session_key,
        driver_number,
        row_number() over (
            partition by session_key order by lap_number desc, ended_at, driver_number
        ) as road_position
    from last_crossings
),

strategies as (
    select
        session_key,
        driver_number,
        count(*) as stint_count,
        string_agg(coalesce(compound, '?'), '-' order by stint_number) as strategy
    from {{ scoped('fct_stints') }} as stints
    group by session_key, driver_number
),

stops as (
    select session_key, driver_number, count(*) as stop_count
    from {{ scoped('fct_pits') }} as passes
    where is_real_stop
    group by session_key, driver_number
),

penalties as (
    select
        session_key,
        driver_number,
        count(*) as penalty_count,
        {{ exact_sum("if(event_type = 'time_penalty', penalty_s, 0)") }} as time_penalty_s
    from {{ scoped('fct_events') }} as events
    where event_source = 'race_control'
    group by session_key, driver_number
),

-- Without race control's messages, no penalty on record does not mean no penalty.
monitored as (
    select distinct session_key, 0 as none_found from {{ scoped('fct_track_status') }} as periods
)

select
    drivers.session_key,
    drivers.driver_number,
    {{ event_names() }},
    sessions.session_kind,
    {{ driver_names() }},
    grid.grid_position,
    road_order.road_position,
    results.position as finish_position,
    grid.grid_position - results.position as places_gained,
    results.points,
    results.laps_completed,
    results.is_classified,
    results.is_dnf,
    results.is_dns,
    results.is_dsq,
    coalesce(penalties.penalty_count, monitored.none_found) as penalty_count,
    coalesce(penalties.time_penalty_s, monitored.none_found) as time_penalty_s,
    coalesce(stops.stop_count, if(pace.session_key is null, null, 0)) as stop_count,
    strategies.stint_count,
    strategies.strategy,
    pace.laps_led,
    pace.valid_lap_count,
    pace.best_lap_time_s,
    pace.median_pace_s,
    pace.median_clean_pace_s,
    pairs.teammate_number,
    round(10000 * (pace.median_clean_pace_s - teammate_pace.median_clean_pace_s)) / 10000
        as clean_pace_gap_to_teammate_s,
    {{ thousandths('results.duration_s - teammate_results.duration_s') }} / 1000
        as finish_gap_to_teammate_s
from {{ scoped('dim_drivers') }} as drivers
inner join {{ ref('dim_sessions') }} as sessions on drivers.session_key = sessions.session_key
left join {{ scoped('fct_results') }} as results on {{ same_driver('drivers', 'results') }}
left join {{ scoped('base_grid') }} as grid on {{ same_driver('drivers', 'grid') }}
{%- for part in ('pace', 'road_order', 'strategies', 'stops', 'penalties') %}
left join {{ part }} on {{ same_driver('drivers', part) }}
{%- endfor %}
left join monitored on drivers.session_key = monitored.session_key
left join {{ scoped('int_teammates') }} as pairs on {{ same_driver('drivers', 'pairs') }}
left join pace as teammate_pace
    on pairs.session_key = teammate_pace.session_key and pairs.teammate_number = teammate_pace.driver_number
left join {{ scoped('fct_results') }} as teammate_results
    on
        pairs.session_key = teammate_results.session_key
        and pairs.teammate_number = teammate_results.driver_number
where sessions.is_race
