{{ config(tags=['timing']) }}

-- The timing line crosses the pit lane, so the in-lap's own position is taken in mid-stop.
select
    passes.*,
    if(passes.lap_number = 1, grid.grid_position, lap_before.position) as position_before,
    out_lap.position as position_after
from {{ scoped('stg_pits') }} as passes
left join {{ scoped('base_grid') }} as grid on {{ same_driver('passes', 'grid') }}
left join {{ scoped('int_lap_crossings') }} as lap_before
    on {{ same_driver('passes', 'lap_before') }} and passes.lap_number - 1 = lap_before.lap_number
left join {{ scoped('int_lap_crossings') }} as out_lap
    on {{ same_driver('passes', 'out_lap') }} and passes.lap_number + 1 = out_lap.lap_number
