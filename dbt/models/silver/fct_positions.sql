{{ config(tags=['timing']) }}

with changes as (
    select
        *,
        lag(position) over in_order as previous_position,
        lead(changed_at) over in_order as held_until_at
    from {{ scoped('stg_positions') }} as positions
    where {{ in_scope_days('positions', 'session_key', 'changed_at') }}
    window in_order as (partition by session_key, driver_number order by changed_at)
)

select * from (
    {{ with_lap('changes', 'changed_at', [
        'session_key', 'driver_number', 'changed_at', 'held_until_at',
        'position', 'previous_position',
    ]) }}
) as placed
