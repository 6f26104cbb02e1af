-- No join on the way from the feed's laps to fct_laps may add or drop one.
select session_key, driver_number, lap_number
from (
    select session_key, driver_number, lap_number, 1 as balance
    from {{ scoped('base_laps') }} as fed
    union all
    select session_key, driver_number, lap_number, -1 from {{ scoped('fct_laps') }} as built
) as both_sides
group by session_key, driver_number, lap_number
having sum(balance) != 0
