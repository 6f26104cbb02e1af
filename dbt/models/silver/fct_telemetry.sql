{{ config(meta={'partitions_of': 'car_data'}) }}

{% set car = ['session_key', 'driver_number'] -%}
{%- set channels = [
    'sampled_at', 'speed_kph', 'rpm', 'gear', 'throttle_pct', 'is_braking', 'is_drs_open',
] -%}

-- The step from the previous sample is taken before splitting into laps, so that none is lost.
with samples as (
    select
        *,
        {{ to_micros('sampled_at') }} as sampled_us,
        {{ to_micros('sampled_at') }} - lag({{ to_micros('sampled_at') }}) over (
            partition by session_key, driver_number order by sampled_at
        ) as step_us
    from {{ scoped('stg_telemetry') }} as telemetry
    where {{ in_scope_days('car_data', 'session_key', 'sampled_at') }}
),

-- Each fix is the nearest one from halfway after the fix before it, so one as-of join finds it.
fixes as (
    select
        session_key,
        driver_number,
        x,
        y,
        {{ to_micros('sampled_at') }} as fixed_us,
        coalesce(
            ({{ to_micros('sampled_at') }} + lag({{ to_micros('sampled_at') }}) over (
                partition by session_key, driver_number order by sampled_at
            ) + 1) >> 1,
            0
        ) as nearest_from_us
    from {{ scoped('stg_locations') }} as locations
    where x is not null and {{ in_scope_days('locations', 'session_key', 'sampled_at') }}
),

located as (
    {{ as_of('samples', 'sampled_us', 'fixes', 'nearest_from_us', car, ['x', 'y', 'fixed_us']) }}
),

on_laps as (
    {{ with_lap(
        'located', 'sampled_at', car + channels + ['sampled_us', 'step_us', 'x', 'y', 'fixed_us']
    ) }}
)

select
    session_key,
    driver_number,
    lap_number,
    {{ channels | join(',\n    ') }},
    -- Whole km/h times whole microseconds add up exactly. Across a dropout, speed says nothing.
    if(lap_number is null, null, round(cast(
        sum(if(step_us <= 10000000, speed_kph * step_us, 0)) over (
            partition by session_key, driver_number, lap_number order by sampled_at
            rows between unbounded preceding and current row
        ) as int64
    ) / 360000) / 10) as distance_m,
    if(abs(fixed_us - sampled_us) <= 2000000, x, null) as x,
    if(abs(fixed_us - sampled_us) <= 2000000, y, null) as y
from on_laps
