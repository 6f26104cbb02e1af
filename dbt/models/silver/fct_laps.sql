{{ config(tags=['timing']) }}

with laps as (
    select
        laps.*,
        crossings.position,
        crossings.gap_to_leader_s,
        crossings.gap_to_car_ahead_s,
        crossings.gap_on_track_s,
        max(crossings.gap_on_track_s) over (
            partition by laps.session_key, laps.driver_number order by laps.lap_number
            range between 1 preceding and 1 preceding
        ) as gap_on_track_at_start_s
    from {{ scoped('base_flagged_laps') }} as laps
    left join {{ scoped('int_lap_crossings') }} as crossings on {{ same_lap('laps', 'crossings') }}
)

select
    laps.*,
    laps.gap_on_track_at_start_s >= {{ var('clean_air_gap_s') }}
    and laps.gap_on_track_s >= {{ var('clean_air_gap_s') }} as is_clean_air,
    stints.stint_number,
    stints.compound,
    stints.tyre_age_at_start_laps + laps.lap_number - stints.first_lap as tyre_age_laps,
    weather.air_temperature_c,
    weather.track_temperature_c,
    weather.humidity_pct,
    weather.wind_speed_mps,
    weather.is_raining
from laps
left join {{ scoped('fct_stints') }} as stints
    on
        {{ same_driver('laps', 'stints') }}
        and laps.lap_number between stints.first_lap and stints.last_lap
left join {{ scoped('stg_weather') }} as weather on {{ same_lap('laps', 'weather') }}
