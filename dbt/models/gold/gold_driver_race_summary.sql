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
        {{ exact_median('if(is_valid_lap and is_clean_air, lap_time_s, null)') }}
            as median_clean_pace_s
    from laps
    group by session_key, driver_number
),

-- Compared lap by lap, so that both cars have the same fuel and the same track.
teammate_pace as (
    select
        pairs.session_key,
        pairs.driver_number,
        {{ exact_median('own.lap_time_s - other.lap_time_s') }} as pace_gap_s
    from {{ scoped('int_teammates') }} as pairs
    inner join laps as own on {{ same_driver('pairs', 'own') }}
    inner join laps as other
        on
            pairs.session_key = other.session_key
            and pairs.teammate_number = other.driver_number
            and own.lap_number = other.lap_number
    where own.is_valid_lap and other.is_valid_lap
    group by pairs.session_key, pairs.driver_number
),

-- Each car's last crossing, leaving out any after its race was over.
last_crossings as (
    select
        crossings.*,
        coalesce(results.laps_completed, crossings.lap_number) as laps_completed
    from {{ scoped('int_lap_crossings') }} as crossings
    left join {{ scoped('fct_results') }} as results on {{ same_driver('crossings', 'results') }}
    where coalesce(crossings.lap_number <= results.laps_completed, true)
    qualify row_number() over (
        partition by crossings.session_key, crossings.driver_number
        order by crossings.lap_number desc
    ) = 1
),

-- Most laps first, then first across the line. It is unknown among cars that went as far as one
-- whose last lap is missing.
road_order as (
    select
        session_key,
        driver_number,
        row_number() over (
            partition by session_key order by laps_completed desc, position, driver_number
        ) as road_position
    from last_crossings
    qualify min(lap_number = laps_completed) over (partition by session_key, laps_completed)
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
    teammate_pace.pace_gap_s as pace_gap_to_teammate_s,
    {{ thousandths('results.duration_s - teammate_results.duration_s') }} / 1000
        as finish_gap_to_teammate_s
from {{ scoped('dim_drivers') }} as drivers
inner join {{ ref('dim_sessions') }} as sessions on drivers.session_key = sessions.session_key
left join {{ scoped('fct_results') }} as results on {{ same_driver('drivers', 'results') }}
left join {{ scoped('base_grid') }} as grid on {{ same_driver('drivers', 'grid') }}
{%- for part in ('pace', 'teammate_pace', 'road_order', 'strategies', 'stops', 'penalties') %}
left join {{ part }} on {{ same_driver('drivers', part) }}
{%- endfor %}
left join monitored on drivers.session_key = monitored.session_key
left join {{ scoped('int_teammates') }} as pairs on {{ same_driver('drivers', 'pairs') }}
left join {{ scoped('fct_results') }} as teammate_results
    on
        pairs.session_key = teammate_results.session_key
        and pairs.teammate_number = teammate_results.driver_number
where sessions.is_race
