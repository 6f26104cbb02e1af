select * from {{ ref('base_flagged_laps') }}
where session_kind in ('qualifying', 'sprint_qualifying')
