with meetings as ({{ calendar_rows('meetings', 'meeting_key') }})

select
    meeting_key,
    coalesce(year, extract(year from date_start)) as season,
    {{ clean_text('meeting_name') }} as meeting_name,
    meeting_official_name,
    location,
    country_code,
    country_name,
    circuit_key,
    circuit_short_name as circuit_name,
    circuit_type,
    date_start as scheduled_start_at,
    date_end as scheduled_end_at,
    is_cancelled
from meetings
