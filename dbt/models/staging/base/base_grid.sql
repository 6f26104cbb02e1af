with sessions as (
    select * from {{ ref('stg_sessions') }}
),

slots as (
    -- A grid is filed under the qualifying session that set it.
    select
        races.session_key,
        grids.driver_number,
        grids.grid_position,
        1 as preference,
        qualifying.scheduled_start_at as stated_at
    from sessions as races
    inner join sessions as qualifying
        on
            races.meeting_key = qualifying.meeting_key
            and qualifying.session_kind
            = if(races.session_kind = 'sprint', 'sprint_qualifying', 'qualifying')
    inner join {{ ref('stg_starting_grids') }} as grids
        on qualifying.session_key = grids.session_key
    where races.is_race

    union all

    select
        positions.session_key, positions.driver_number, positions.position, 2, positions.changed_at
    from {{ ref('stg_positions') }} as positions
    inner join sessions on positions.session_key = sessions.session_key
    where sessions.is_race
)

select
    session_key,
    driver_number,
    grid_position
from slots
where grid_position is not null
qualify row_number() over (
    partition by session_key, driver_number order by preference, stated_at nulls last, grid_position
) = 1
