{{ config(tags=['timing']) }}

with laps as (
    select * from {{ scoped('base_laps') }} as laps
),

-- Laps can be missing at the end of a race, so the result has a say in how far a car went.
distances as (
    select session_key, driver_number, max(lap_number) as final_lap
    from (
        select session_key, driver_number, lap_number from laps
        union all
        select results.session_key, results.driver_number, results.laps_completed
        from {{ ref('base_results') }} as results
        inner join {{ ref('dim_sessions') }} as sessions
            on results.session_key = sessions.session_key
        where sessions.is_race and {{ in_scope('results.session_key') }}
    ) as reached
    group by session_key, driver_number
),

reported as (
    select
        *,
        lag(last_lap) over in_order as previous_last_lap
    from {{ ref('stg_stints') }}
    where {{ in_scope('session_key') }} and is_inverted is not true
    window in_order as (partition by session_key, driver_number order by stint_number)
),

-- A lap that two stints claim goes to the later one only if it is that stint's out-lap.
opened as (
    select
        stints.session_key,
        stints.driver_number,
        stints.stint_number,
        stints.compound,
        stints.tyre_age_at_start_laps,
        stints.last_lap,
        case
            when stints.first_lap is null then coalesce(stints.previous_last_lap + 1, 1)
            when stints.first_lap is distinct from stints.previous_last_lap then stints.first_lap
            when laps.is_pit_out_lap and not (laps.is_race and laps.is_next_pit_out_lap is true)
                then stints.first_lap
            else stints.first_lap + 1
        end as first_lap
    from reported as stints
    left join laps
        on
            {{ same_driver('stints', 'laps') }}
            and stints.first_lap = laps.lap_number
),

-- A stint is empty if a later one starts no later, or if it starts after the car's last lap.
driven as (
    select
        opened.*,
        coalesce(
            distances.final_lap,
            max(coalesce(opened.last_lap, opened.first_lap))
                over (partition by opened.session_key, opened.driver_number)
        ) as final_lap
    from opened
    left join distances on {{ same_driver('opened', 'distances') }}
    qualify coalesce(
        opened.first_lap < min(opened.first_lap) over (
            partition by opened.session_key, opened.driver_number order by opened.stint_number
            rows between 1 following and unbounded following
        ),
        true
    )
),

-- The feed opens a stint for each pass through the pit lane, even if the tyres stayed on.
tyre_changes as (
    select stints.*
    from driven as stints
    left join {{ scoped('fct_pits') }} as passes
        on
            {{ same_driver('stints', 'passes') }}
            and stints.first_lap = passes.lap_number + 1
    where stints.first_lap <= stints.final_lap
    qualify not coalesce(
        (passes.is_behind_safety_car or passes.is_penalty)
        and not passes.is_red_flag_stop
        and stints.compound = lag(stints.compound) over (
            partition by stints.session_key, stints.driver_number order by stints.first_lap
        ),
        false
    )
),

bounded as (
    select
        session_key,
        driver_number,
        row_number() over in_order as stint_number,
        compound,
        tyre_age_at_start_laps,
        if(row_number() over in_order = 1, least(first_lap, 1), first_lap) as first_lap,
        coalesce(lead(first_lap) over in_order - 1, final_lap) as last_lap
    from tyre_changes
    window in_order as (partition by session_key, driver_number order by first_lap)
)

select
    *,
    last_lap - first_lap + 1 as lap_count
from bounded
