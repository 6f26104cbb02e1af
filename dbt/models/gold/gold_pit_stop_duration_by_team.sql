with teams as (
    select
        stops.session_key,
        drivers.team_name,
        count(*) as stop_count,
        count(stops.lane_duration_s) as timed_stop_count,
        {{ exact_median('stops.lane_duration_s') }} as median_lane_duration_s,
        {{ exact_mean('stops.lane_duration_s') }} as mean_lane_duration_s,
        min(stops.lane_duration_s) as best_lane_duration_s,
        max(stops.lane_duration_s) as worst_lane_duration_s,
        {{ thousandths('max(stops.lane_duration_s) - min(stops.lane_duration_s)') }} / 1000
            as lane_duration_spread_s,
        {{ exact_median('stops.stop_duration_s') }} as median_stop_duration_s,
        min(stops.stop_duration_s) as best_stop_duration_s
    from {{ scoped('fct_pits') }} as stops
    inner join {{ scoped('dim_drivers') }} as drivers on {{ same_driver('stops', 'drivers') }}
    where stops.is_real_stop and drivers.team_name is not null
    group by stops.session_key, drivers.team_name
)

select
    teams.*,
    {{ event_names() }}
from teams
inner join {{ ref('dim_sessions') }} as sessions on teams.session_key = sessions.session_key
