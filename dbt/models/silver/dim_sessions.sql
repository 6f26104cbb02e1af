{{ config(materialized='table', meta={'partition_column': none}, tags=['timing']) }}

select
    sessions.*,
    meetings.meeting_name
from {{ ref('stg_sessions') }} as sessions
left join {{ ref('dim_meetings') }} as meetings on sessions.meeting_key = meetings.meeting_key
