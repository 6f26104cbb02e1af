with messages as (
    select
        messages.session_key,
        messages.sent_at,
        messages.signal,
        messages.message,
        messages.qualifying_phase,
        coalesce(sessions.is_race, false) as is_race,
        coalesce(sessions.is_qualifying, false) as is_qualifying,
        sessions.utc_offset_s,
        {{ captured('messages.message', 'RESUMED? AT ([0-9]{1,2}:[0-9]{2})') }} as resumption_clock,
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
        coalesce(stopped_at > finished_at, stopped_at is not null) as follows_red_flag,
        if(
            signal = 'resumption_announced',
            {{ local_clock_to_utc('resumption_clock', 'sent_at', 'utc_offset_s') }},
            sent_at
        ) as effective_at
    from messages
),

-- TRACK CLEAR comes minutes early. Take the status message, else the time last announced, else
-- the first sign that cars are running.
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
            case signal when 'started' then 1 when 'resumption_announced' then 2 else 3 end,
            if(signal = 'resumption_announced', -1, 1) * {{ to_micros('sent_at') }},
            message
    ) = 1
),

-- Before a race, the pit exit also opens for the laps to the grid, so its last green light counts.
starts as (
    select
        session_key,
        sent_at,
        message,
        qualifying_phase
    from placed
    where
        signal in ('green_light', 'started')
        and not follows_red_flag
        and (is_qualifying or finished_at is null)
    qualify row_number() over (
        partition by session_key, finished_at, qualifying_phase
        order by
            is_race and signal = 'started' desc,
            if(is_race, -1, 1) * {{ to_micros('sent_at') }},
            message
    ) = 1
),

events as (
    select session_key, sent_at as occurred_at, 'started' as status, message, qualifying_phase
    from starts
    union all
    select session_key, effective_at, 'resumed', message, null
    from resumptions
    union all
    select session_key, sent_at, if(signal = 'red_flag', 'suspended', 'finished'), message, null
    from placed
    where signal in ('red_flag', 'finished')
),

-- One event can be told twice, as by CHEQUERED FLAG and SESSION FINISHED.
changes as (
    select *
    from events
    qualify
        status is distinct from
        lag(status) over (partition by session_key order by occurred_at, status, message)
        or qualifying_phase
        > lag(qualifying_phase) over (partition by session_key order by occurred_at, status, message)
),

counted as (
    select
        *,
        {{ count_if("status = 'started'") }} over so_far as start_count,
        {{ carried('qualifying_phase', 'so_far') }} as stated_phase
    from changes
    window so_far as (
        partition by session_key order by occurred_at, status
        rows between unbounded preceding and current row
    )
)

select
    counted.session_key,
    counted.occurred_at,
    counted.status,
    counted.status = 'suspended' as is_red_flag_stop,
    if(
        sessions.is_qualifying,
        coalesce(counted.stated_phase, {{ within('counted.start_count', 1, 3) }}),
        null
    ) as phase,
    counted.message
from counted
left join {{ ref('stg_sessions') }} as sessions on counted.session_key = sessions.session_key
