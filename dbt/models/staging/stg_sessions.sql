with sessions as ({{ calendar_rows('sessions', 'session_key') }}),

-- The type alone does not tell a sprint from a race, and its spelling has changed over the years.
labelled as (
    select
        *,
        upper(coalesce(session_name, '') || ' ' || coalesce(session_type, '')) as label
    from sessions
),

kinds as (
    select
        *,
        case
            when {{ matches('label', 'SPRINT.*(?:QUALIFYING|SHOOTOUT)') }} then 'sprint_qualifying'
            when label like '%QUALIFYING%' then 'qualifying'
            when label like '%SPRINT%' then 'sprint'
            when label like '%RACE%' then 'race'
            else 'practice'
        end as session_kind
    from labelled
)

select
    session_key,
    meeting_key,
    coalesce(year, extract(year from date_start)) as season,
    session_name,
    session_type,
    session_kind,
    session_kind in ('race', 'sprint') as is_race,
    session_kind in ('qualifying', 'sprint_qualifying') as is_qualifying,
    location,
    country_code,
    country_name,
    circuit_key,
    circuit_short_name as circuit_name,
    date_start as scheduled_start_at,
    date_end as scheduled_end_at,
    {{ utc_offset_s('gmt_offset') }} as utc_offset_s,
    is_cancelled
from kinds
