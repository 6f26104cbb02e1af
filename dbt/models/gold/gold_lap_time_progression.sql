{{ config(tags=['timing']) }}

with laps as (
    select
        *,
        min(if(is_valid_lap, lap_time_s, null)) over (
            partition by session_key, driver_number order by lap_number
        ) as personal_best_s
    from {{ scoped('fct_laps') }} as laps
),

pace as (
    select
        session_key,
        driver_number,
        lap_number,
        {{ exact_mean('lap_time_s', 'over recent_laps') }} as rolling_pace_s
    from laps
    where is_valid_lap
    window recent_laps as (
        partition by session_key, driver_number order by lap_number
        rows between {{ var('rolling_pace_laps') | int - 1 }} preceding and current row
    )
)

select
    laps.session_key,
    laps.driver_number,
    laps.lap_number,
    {{ event_names() }},
    {{ driver_names() }},
    laps.lap_time_s,
    {{ carried('pace.rolling_pace_s', 'so_far') }} as rolling_pace_s,
    laps.personal_best_s,
    {{ thousandths('laps.lap_time_s - laps.personal_best_s') }} / 1000 as gap_to_personal_best_s,
    laps.gap_to_leader_s,
    laps.position,
    laps.compound,
    laps.tyre_age_laps,
    laps.is_valid_lap,
    laps.is_pit_lap,
    laps.is_safety_car_lap,
    laps.is_vsc_lap,
    laps.is_red_flag_lap
from laps
left join pace on {{ same_lap('laps', 'pace') }}
left join {{ ref('dim_sessions') }} as sessions on laps.session_key = sessions.session_key
left join {{ scoped('dim_drivers') }} as drivers on {{ same_driver('laps', 'drivers') }}
window so_far as (
    partition by laps.session_key, laps.driver_number order by laps.lap_number
    rows between unbounded preceding and current row
)
