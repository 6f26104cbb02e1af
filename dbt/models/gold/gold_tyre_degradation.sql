with laps as (
    select
        *,
        {{ thousandths('lap_time_s') }} as lap_time_ms
    from {{ scoped('fct_laps') }} as laps
    where is_valid_lap
),

-- Least squares from sums of integers, which come out the same in any order.
fits as (
    select
        session_key,
        driver_number,
        stint_number,
        count(*) as valid_lap_count,
        {{ exact_median('lap_time_s') }} as median_lap_time_s,
        (
            count(*) * {{ sum_integers('lap_number * lap_time_ms') }}
            - {{ sum_integers('lap_number') }} * {{ sum_integers('lap_time_ms') }}
        ) / nullif(
            count(*) * {{ sum_integers('lap_number * lap_number') }}
            - {{ sum_integers('lap_number') }} * {{ sum_integers('lap_number') }},
            0
        ) as slope_ms
    from laps
    group by session_key, driver_number, stint_number
),

-- Until there is a result the race distance is unknown, and the laps run so far stand in for it.
distances as (
    select session_key, nullif(max(lap_number), 0) as race_laps
    from (
        select session_key, lap_number from {{ scoped('int_lap_crossings') }} as crossings
        union all
        select session_key, laps_completed from {{ scoped('fct_results') }} as results
    ) as reached
    group by session_key
),

stints as (
    select
        stints.*,
        coalesce(fits.valid_lap_count, 0) as valid_lap_count,
        fits.median_lap_time_s,
        if(fits.valid_lap_count >= {{ var('min_degradation_laps') }}, fits.slope_ms, null)
            as slope_ms,
        1000 * {{ var('fuel_effect_s_per_kg') }}
        * if(
            sessions.session_kind = 'sprint', {{ var('sprint_fuel_kg') }}, {{ var('race_fuel_kg') }}
        ) / distances.race_laps as fuel_gain_ms,
        {{ event_names() }}
    from {{ scoped('fct_stints') }} as stints
    inner join {{ ref('dim_sessions') }} as sessions on stints.session_key = sessions.session_key
    left join distances on stints.session_key = distances.session_key
    left join fits
        on {{ same_driver('stints', 'fits') }} and stints.stint_number = fits.stint_number
    where sessions.is_race
)

select
    stints.session_key,
    stints.driver_number,
    stints.stint_number,
    {{ event_names('stints') }},
    {{ driver_names() }},
    stints.compound,
    stints.first_lap,
    stints.last_lap,
    stints.tyre_age_at_start_laps,
    stints.valid_lap_count,
    stints.median_lap_time_s,
    round(10 * stints.slope_ms) / 10000 as raw_slope_s_per_lap,
    round(10 * stints.fuel_gain_ms) / 10000 as fuel_correction_s_per_lap,
    round(10 * (stints.slope_ms + stints.fuel_gain_ms)) / 10000 as degradation_s_per_lap
from stints
left join {{ scoped('dim_drivers') }} as drivers on {{ same_driver('stints', 'drivers') }}
