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
        coalesce(stopped_at >= finished_at, stopped_at is not null) as follows_red_flag,
        if(
            signal = 'resumption_announced',
            {{ local_clock_to_utc('resumption_clock', 'sent_at', 'utc_offset_s') }},
            sent_at
        ) as effective_at
    from messages
),

-- TRACK CLEAR comes minutes early. Take the status message, else the green light, which races do
-- not get, else the time last announced, else the first sign that cars are running.
resumptions as (
    select
        session_key,
        effective_at,
        message
    from placed
    where follows_red_flag and signal != 'red_flag' and effective_at > stopped_at
    qualify row_number() over (
        partition by session_key, stopped_at
        order by
            case
                when signal = 'started' then 1
                when signal = 'green_light' and not is_race then 2
                when signal = 'resumption_announced' then 3
                else 4
            end,
            if(signal = 'resumption_announced', -1, 1) * {{ to_micros('sent_at') }},
            message
    ) = 1
),

-- Before a race, the pit exit also opens for the laps to the grid, so its last green light counts.
-- In qualifying, the first one after each chequered flag opens a phase.
starts as (
    select
        session_key,
        sent_at,
        message,
        if(
            is_qualifying,
            greatest(
                coalesce(stated_phase, 1),
                dense_rank() over (partition by session_key order by finished_at nulls first)
            ),
            null
        ) as phase
    from placed
    where
        signal in ('green_light', 'started')
        and (is_qualifying or (stopped_at is null and finished_at is null))
    qualify row_number() over (
        partition by session_key, finished_at, stated_phase
        order by
            is_race and signal = 'started' desc,
            if(is_race, -1, 1) * {{ to_micros('sent_at') }},
            message
    ) = 1
),

events as (
    select session_key, sent_at as occurred_at, 'started' as status, message, phase as opened_phase
    from starts
    where coalesce(phase, 1) <= 3
    union all
    select session_key, effective_at, 'resumed', message, null
    from resumptions
    union all
    select session_key, sent_at, if(signal = 'red_flag', 'suspended', 'finished'), message, null
    from placed
    where signal in ('red_flag', 'finished')
),

compared as (
    select
        session_key,
        occurred_at,
        status,
        message,
        max(opened_phase) over in_order as phase,
        lag(status) over in_order as previous_status,
        opened_phase > lag(opened_phase) over in_order as is_new_phase
    from events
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
