with messages as (
    select
        messages.session_key,
        messages.sent_at,
        messages.signal,
        messages.message,
        coalesce(sessions.is_race, false) as is_race,
        coalesce(sessions.is_qualifying, false) as is_qualifying,
        sessions.utc_offset_s,
        {{ captured('messages.message', 'RESUMED? AT ([0-9]{1,2}:[0-9]{2})') }} as resumption_clock,
        max(messages.qualifying_phase) over so_far as stated_phase,
        max(if(messages.signal = 'red_flag', messages.sent_at, null)) over so_far as stopped_at,
        max(if(messages.signal = 'finished', messages.sent_at, null)) over so_far as finished_at
    from {{ ref('stg_race_control') }} as messages
    left join {{ ref('stg_sessions') }} as sessions on messages.session_key = sessions.session_key
    where messages.signal in (
        'green_light', 'started', 'red_flag', 'resumption_announced', 'restart_called',
        'drs_enabled', 'finished'
    )
    window so_far as (partition by messages.session_key order by messages.sent_at)
),

placed as (
    select
        *,
        signal in ('green_light', 'started')
        and (is_qualifying or (stopped_at is null and finished_at is null)) as could_start,
        if(
            signal = 'resumption_announced',
            {{ local_clock_to_utc('resumption_clock', 'sent_at', 'utc_offset_s') }},
            sent_at
        ) as occurred_at
    from messages
),

candidates as (
    select
        *,
        coalesce(
            signal != 'red_flag' and occurred_at > stopped_at
            and stopped_at >= coalesce(finished_at, stopped_at),
            false
        ) as could_resume
    from placed
),

chosen as (
    select
        *,
        -- Before a race, the pit exit also opens for the laps to the grid, so its last green light
        -- counts. In qualifying, the first one after each chequered flag opens a phase.
        could_start and row_number() over (
            partition by session_key, could_start, finished_at, stated_phase
            order by
                is_race and signal = 'started' desc,
                if(is_race, -1, 1) * {{ to_micros('sent_at') }},
                message
        ) = 1 as is_start,
        greatest(
            coalesce(stated_phase, 1),
            dense_rank() over (
                partition by session_key, could_start order by finished_at nulls first
            )
        ) as start_number,
        -- TRACK CLEAR comes minutes early. Take the status message, else the green light, which
        -- races do not get, else the time last announced, else the first sign of cars running.
        could_resume and row_number() over (
            partition by session_key, could_resume, stopped_at
            order by
                case
                    when signal = 'started' then 1
                    when signal = 'green_light' and not is_race then 2
                    when signal = 'resumption_announced' then 3
                    else 4
                end,
                if(signal = 'resumption_announced', -1, 1) * {{ to_micros('sent_at') }},
                message
        ) = 1 as is_resumption
    from candidates
),

events as (
    select
        session_key,
        occurred_at,
        message,
        case
            when is_start and start_number <= 3 then 'started'
            when is_resumption then 'resumed'
            when signal = 'red_flag' then 'suspended'
            when signal = 'finished' then 'finished'
        end as status,
        if(is_qualifying and is_start and start_number <= 3, start_number, null) as opened_phase
    from chosen
),

compared as (
    select
        *,
        max(opened_phase) over in_order as phase,
        lag(status) over in_order as previous_status,
        opened_phase > lag(opened_phase) over in_order as is_new_phase
    from events
    where status is not null
    window in_order as (partition by session_key order by occurred_at, status, message)
)

select
    session_key,
    occurred_at,
    status,
    status = 'suspended' as is_red_flag_stop,
    phase,
    message
from compared
-- One event can be told twice, as by CHEQUERED FLAG and SESSION FINISHED.
where status is distinct from previous_status or is_new_phase
