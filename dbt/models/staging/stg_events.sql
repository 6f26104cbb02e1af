select
    session_key,
    driver_number,
    lap_number,
    sent_at as occurred_at,
    penalty_type as event_type,
    penalty_s,
    message as description,
    'race_control' as event_source
from {{ ref('base_penalties') }}

union all

select session_key, driver_number, laps_completed + 1, null, 'retirement', null, null, 'results'
from {{ ref('stg_results') }}
where is_dnf

union all

select session_key, driver_number, lap_number, null, lower(event_type), null, description, 'user'
from {{ ref('events') }}
