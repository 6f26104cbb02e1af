with messages as (
    select distinct
        messages.session_key,
        messages.driver_number,
        messages.sent_at,
        messages.message,
        sessions.utc_offset_s,
        messages.message like '%REINSTATED%' as is_reinstatement,
        60 * {{ captured_integer('messages.message', ' ([0-9]{1,2}):[0-9]{2}[.][0-9]') }}
        + {{ captured_number('messages.message', ' [0-9]{1,2}:([0-9]{2}[.][0-9]+)') }}
            as quoted_time_s,
        {{ captured('messages.message', ' ([0-9]{1,2}:[0-9]{2}:[0-9]{2})') }} as quoted_clock,
        {{ captured_integer('messages.message', ' LAP ([0-9]{1,4})(?: |$)') }} as quoted_lap_number
    from {{ ref('stg_race_control') }} as messages
    left join {{ ref('stg_sessions') }} as sessions on messages.session_key = sessions.session_key
    where
        {{ matches('messages.message', 'CAR [0-9].* (?:DELETED|REINSTATED)') }}
        and messages.driver_number is not null
),

offences as (
    select
        *,
        {{ local_clock_to_utc('quoted_clock', 'sent_at', 'utc_offset_s') }} as offence_at
    from messages
),

candidates as (
    select
        offences.*,
        laps.lap_number,
        coalesce(
            abs(laps.lap_time_s - offences.quoted_time_s) < 0.0005
            and coalesce(laps.started_at <= offences.sent_at, true),
            false
        ) as has_the_time,
        coalesce(
            offences.offence_at >= laps.started_at
            and offences.offence_at
            < coalesce(laps.ended_at, {{ add_seconds('laps.started_at', 180) }}),
            false
        ) as has_the_clock,
        -- Outside races, race control numbers laps differently from the feed.
        coalesce(laps.is_race and laps.lap_number = offences.quoted_lap_number, false)
            as has_the_number
    from offences
    left join {{ ref('base_laps') }} as laps on {{ same_driver('offences', 'laps') }}
)

select
    session_key,
    driver_number,
    sent_at,
    message,
    is_reinstatement,
    if(has_the_time or has_the_clock or has_the_number, lap_number, null) as lap_number,
    case
        when has_the_time then 'lap_time'
        when has_the_clock then 'clock'
        when has_the_number then 'lap_number'
    end as matched_by
from candidates
qualify row_number() over (
    partition by session_key, driver_number, sent_at, message
    order by has_the_time desc, has_the_clock desc, has_the_number desc, candidates.lap_number desc
) = 1
