-- A team that lists one car, or three, has no pair.
with pairs as (
    select session_key, min(driver_number) as low_number, max(driver_number) as high_number
    from {{ scoped('dim_drivers') }} as drivers
    where team_name is not null
    group by session_key, team_name
    having count(*) = 2
)

select session_key, low_number as driver_number, high_number as teammate_number from pairs
union all
select session_key, high_number, low_number from pairs
