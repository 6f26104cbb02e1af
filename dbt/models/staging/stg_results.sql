with sessions as (
    select * from {{ ref('stg_sessions') }}
),

results as (
    select
        results.*,
        sessions.is_race,
        coalesce(results.is_marked_dnf, false) as is_dnf,
        coalesce(results.is_marked_dns, false) as is_dns,
        -- A car that ran 90% of the distance is classified, unless it was disqualified.
        coalesce(results.is_marked_dsq, false) or coalesce(
            sessions.is_race and results.position is null
            and results.is_marked_dnf is not true and results.is_marked_dns is not true
            and results.laps_completed > 0
            and 10 * results.laps_completed
            >= 9 * max(results.laps_completed) over (partition by results.session_key),
            false
        ) as is_dsq
    from {{ ref('base_results') }} as results
    left join sessions on results.session_key = sessions.session_key
)

select
    results.session_key,
    results.driver_number,
    results.position,
    grid.grid_position,
    results.points,
    results.laps_completed,
    results.position is not null and not results.is_dsq and not results.is_dns as is_classified,
    results.is_dnf and not results.is_dsq and not results.is_dns as is_dnf,
    results.is_dns,
    results.is_dsq,
    results.duration_s,
    results.gap_to_leader_s,
    results.laps_behind_leader,
    results.q1_s,
    results.q2_s,
    results.q3_s
from results
left join {{ ref('base_grid') }} as grid on {{ same_driver('results', 'grid') }}
