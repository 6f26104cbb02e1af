{{ config(materialized='table', meta={'partition_column': none}) }}

-- One row for each session that a pair shared, with the driver whose id sorts first as `a`.
with duels as (
    select
        sessions.season,
        sessions.session_kind,
        a.driver_id as driver_a_id,
        b.driver_id as driver_b_id,
        last_value(a.full_name ignore nulls) over this_pair as driver_a_name,
        last_value(b.full_name ignore nulls) over this_pair as driver_b_name,
        last_value(a.team_name) over this_pair as team_name,
        a_result.points as a_points,
        b_result.points as b_points,
        gaps.gap_s,
        -- Being classified beats not being. If neither is, only qualifying times can decide.
        case
            when a_result.is_classified and b_result.is_classified
                then a_result.position < b_result.position
            when a_result.is_classified != b_result.is_classified then a_result.is_classified
            when gaps.gap_s != 0 then gaps.gap_s < 0
        end as is_a_ahead
    from {{ ref('int_teammates') }} as pairs
    inner join {{ ref('dim_sessions') }} as sessions on pairs.session_key = sessions.session_key
    inner join {{ ref('dim_drivers') }} as a on {{ same_driver('pairs', 'a') }}
    inner join {{ ref('dim_drivers') }} as b
        on pairs.session_key = b.session_key and pairs.teammate_number = b.driver_number
    left join {{ ref('fct_results') }} as a_result on {{ same_driver('a', 'a_result') }}
    left join {{ ref('fct_results') }} as b_result on {{ same_driver('b', 'b_result') }}
    left join {{ ref('gold_qualifying_teammate_gap') }} as gaps on {{ same_driver('a', 'gaps') }}
    where
        a.driver_id < b.driver_id
        and sessions.season is not null
        and sessions.session_kind in ('qualifying', 'sprint', 'race')
    window this_pair as (
        partition by sessions.season, a.driver_id, b.driver_id
        order by sessions.scheduled_start_at nulls first, sessions.session_key, a.driver_number
        rows between unbounded preceding and unbounded following
    )
)

select
    season,
    driver_a_id,
    driver_b_id,
    driver_a_name,
    driver_b_name,
    team_name,
    {%- for kind in ('qualifying', 'race', 'sprint') %}
    {{ count_if("session_kind = '" ~ kind ~ "'") }} as {{ kind }}_count,
    {{ count_if("session_kind = '" ~ kind ~ "' and is_a_ahead") }} as driver_a_{{ kind }}_wins,
    {{ count_if("session_kind = '" ~ kind ~ "' and not is_a_ahead") }} as driver_b_{{ kind }}_wins,
    {%- endfor %}
    {{ exact_median('gap_s') }} as median_qualifying_gap_s,
    {{ exact_sum('a_points') }} as driver_a_points,
    {{ exact_sum('b_points') }} as driver_b_points
from duels
group by season, driver_a_id, driver_b_id, driver_a_name, driver_b_name, team_name
