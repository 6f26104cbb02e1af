{{ config(tags=['timing']) }}

with gaps as (
    select * from {{ scoped('stg_intervals') }} as intervals
    where {{ in_scope_days('intervals', 'session_key', 'measured_at') }}
)

select * from (
    {{ with_lap('gaps', 'measured_at', [
        'session_key', 'driver_number', 'measured_at',
        'gap_to_leader_s', 'laps_behind_leader', 'gap_to_leader_text',
        'gap_to_car_ahead_s', 'laps_behind_car_ahead', 'gap_to_car_ahead_text',
    ]) }}
) as placed
