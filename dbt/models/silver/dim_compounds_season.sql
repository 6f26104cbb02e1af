{{ config(materialized='table', meta={'partition_column': none}) }}

with stints as (
    select
        sessions.season,
        sessions.session_key,
        sessions.is_race,
        stints.compound,
        stints.lap_count,
        case stints.compound
            when 'HARD' then allocations.hard_compound
            when 'MEDIUM' then allocations.medium_compound
            when 'SOFT' then allocations.soft_compound
        end as allocation
    from {{ ref('fct_stints') }} as stints
    inner join {{ ref('dim_sessions') }} as sessions on stints.session_key = sessions.session_key
    left join {{ ref('stg_tyre_allocations') }} as allocations
        on sessions.meeting_key = allocations.meeting_key
    where stints.compound is not null and sessions.season is not null
)

select
    season,
    compound,
    count(distinct session_key) as session_count,
    count(*) as stint_count,
    {{ sum_integers('lap_count') }} as lap_count,
    {{ count_if('is_race') }} as race_stint_count,
    {{ exact_median('if(is_race, lap_count, null)') }} as median_race_stint_laps,
    max(if(is_race, lap_count, null)) as longest_race_stint_laps,
    string_agg(distinct allocation, ', ' order by allocation) as allocations
from stints
group by season, compound
