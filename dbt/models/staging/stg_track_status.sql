-- Three things change on their own: the red flag, the safety car (real or virtual) and the yellow
-- sectors. Each is carried along one timeline, and the gravest gives the status.
with messages as (
    select
        session_key,
        sent_at,
        signal,
        track_sector,
        min(sent_at) over (partition by session_key) as first_sent_at,
        max(sent_at) over (partition by session_key) as last_sent_at
    from {{ ref('stg_race_control') }}
),

signals as (
    select session_key, sent_at as changed_at, signal, coalesce(track_sector, 0) as track_sector
    from messages
    where signal in (
        'safety_car', 'safety_car_ending', 'vsc', 'vsc_ending', 'unknown', 'track_clear',
        'sector_yellow', 'sector_clear'
    )
    union all
    select session_key, occurred_at, if(status = 'started', 'resumed', status), 0
    from {{ ref('stg_session_status') }}
    union all
    select distinct session_key, first_sent_at, 'opened', 0
    from messages
),

-- Should TRACK CLEAR be lost, the notice before it ends the period, not the finish an hour later.
overdue_clears as (
    select
        session_key,
        {{ add_seconds('changed_at', "if(signal = 'vsc_ending', 15, 120)") }} as changed_at
    from signals
    where signal not in ('sector_yellow', 'sector_clear', 'unknown')
    qualify
        signal in ('vsc_ending', 'safety_car_ending')
        and lead(changed_at) over (partition by session_key order by changed_at, signal)
        > {{ add_seconds('changed_at', "if(signal = 'vsc_ending', 60, 300)") }}
),

-- A sector's CLEAR goes missing more often, and no real yellow stays unchanged for so long.
lapsed_yellows as (
    select session_key, {{ add_seconds('sent_at', 120) }} as changed_at, track_sector
    from messages
    where signal in ('sector_yellow', 'sector_clear')
    qualify
        signal = 'sector_yellow'
        and coalesce(
            lead(sent_at) over (partition by session_key, track_sector order by sent_at, signal desc),
            last_sent_at
        ) > {{ add_seconds('sent_at', 900) }}
),

-- Within one second, a sector's yellow comes before its clear, and a new period after an old one.
timeline as (
    select
        *,
        row_number() over (
            partition by session_key
            order by
                changed_at,
                case signal
                    when 'suspended' then 3 when 'safety_car' then 2 when 'sector_clear' then 2
                    when 'vsc' then 1 when 'sector_yellow' then 1 else 0
                end,
                signal,
                track_sector
        ) as step,
        signal in ('track_clear', 'suspended', 'resumed', 'finished') as is_reset
    from (
        select session_key, changed_at, signal, track_sector from signals
        union all
        select session_key, changed_at, 'track_clear', 0 from overdue_clears
        union all
        select session_key, changed_at, 'sector_clear', track_sector from lapsed_yellows
    ) as all_signals
),

layers as (
    select
        *,
        {{ carried(
            "case when signal = 'suspended' then true when signal in ('resumed', 'finished') then false end",
            'so_far'
        ) }} as is_red,
        {{ carried(
            "case when signal in ('safety_car', 'vsc', 'vsc_ending') then signal
                when signal in ('track_clear', 'suspended', 'finished') then 'none' end",
            'so_far'
        ) }} as neutralised_by,
        {{ carried("case when signal = 'unknown' then true when is_reset then false end", 'so_far') }}
            as is_unknown,
        {{ count_if('is_reset') }} over so_far as reset_count
    from timeline
    window so_far as (
        partition by session_key order by step rows between unbounded preceding and current row
    )
),

sector_changes as (
    select
        *,
        if(signal = 'sector_yellow', 1, 0) - coalesce(
            lag(if(signal = 'sector_yellow', 1, 0))
                over (partition by session_key, reset_count, track_sector order by step),
            0
        ) as yellow_change
    from layers
),

states as (
    select
        session_key,
        changed_at,
        case
            when is_red then 'red_flag'
            when neutralised_by != 'none' then neutralised_by
            when is_unknown then 'unknown'
            when sum(yellow_change) over (partition by session_key, reset_count order by step) > 0
                then 'yellow'
            else 'all_clear'
        end as status_label
    from sector_changes
    qualify step = max(step) over (partition by session_key, changed_at)
),

periods as (
    select *
    from states
    qualify status_label is distinct from
        lag(status_label) over (partition by session_key order by changed_at)
),

-- The last period stays open until the session has finished.
endings as (
    select
        messages.session_key,
        max(greatest(
            messages.last_sent_at, coalesce(sessions.scheduled_end_at, messages.last_sent_at)
        )) as closed_at
    from messages
    left join {{ ref('stg_sessions') }} as sessions on messages.session_key = sessions.session_key
    where messages.signal = 'finished'
    group by messages.session_key
),

closed as (
    select
        periods.session_key,
        periods.status_label,
        periods.changed_at as started_at,
        coalesce(
            lead(periods.changed_at)
                over (partition by periods.session_key order by periods.changed_at),
            if(endings.closed_at >= periods.changed_at, endings.closed_at, null)
        ) as ended_at
    from periods
    left join endings on periods.session_key = endings.session_key
)

select
    session_key,
    started_at,
    ended_at,
    status_label,
    {{ seconds_between('started_at', 'ended_at') }} as duration_s
from closed
