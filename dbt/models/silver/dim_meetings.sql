{{ config(materialized='table', meta={'partition_column': none}, tags=['timing']) }}

-- A meeting that the calendar lacks is made up from what its sessions say.
with from_sessions as (
    select
        meeting_key,
        min(season) as season,
        min(location) as location,
        min(country_code) as country_code,
        min(country_name) as country_name,
        min(circuit_key) as circuit_key,
        min(circuit_name) as circuit_name,
        min(scheduled_start_at) as scheduled_start_at,
        max(scheduled_end_at) as scheduled_end_at
    from {{ ref('stg_sessions') }}
    where meeting_key is not null
    group by meeting_key
)

select
    coalesce(listed.meeting_key, from_sessions.meeting_key) as meeting_key,
    coalesce(listed.meeting_name, listed.location, from_sessions.location) as meeting_name,
    listed.meeting_official_name,
    {%- for column in [
        'season', 'location', 'country_code', 'country_name', 'circuit_key', 'circuit_name',
        'scheduled_start_at', 'scheduled_end_at',
    ] %}
    coalesce(listed.{{ column }}, from_sessions.{{ column }}) as {{ column }},
    {%- endfor %}
    listed.circuit_type,
    listed.is_cancelled
from {{ ref('stg_meetings') }} as listed
full join from_sessions on listed.meeting_key = from_sessions.meeting_key
