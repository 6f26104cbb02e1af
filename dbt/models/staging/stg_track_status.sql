-- Three things change on their own: the red flag, the safety car (real or virtual) and the yellow
-- sectors. Each is carried along one timeline, and the gravest gives the status.
with signals as (
    select
        session_key,
        sent_at as changed_at,
        case
            when signal in (
                'safety_car', 'safety_car_ending', 'vsc', 'vsc_ending', 'unknown', 'track_clear',
                'sector_yellow', 'sector_clear'
            ) then signal
            else 'other'
        end as signal,
        if(signal in ('sector_yellow', 'sector_clear'), track_sector, null) as track_sector
    from {{ ref('stg_race_control') }}
    union all
    select session_key, occurred_at, if(status = 'started', 'resumed', status), null
    from {{ ref('stg_session_status') }}
),

followed as (
    select
        *,
        {{ seconds_between('changed_at', 'lead(changed_at) over same_subject') }} as unanswered_s,
        {{ seconds_between('changed_at', 'max(changed_at) over whole_session') }} as remaining_s,
        max(changed_at) over whole_session as last_message_at,
        max(signal = 'finished') over whole_session as has_finished
    from signals
    window
        same_subject as (
            partition by session_key, track_sector, signal in ('other', 'unknown')
            order by changed_at, signal desc
        ),
        whole_session as (partition by session_key)
),

-- A clear can get lost. Where one is long overdue it is put in, at about the usual delay, so that
-- its period does not run on to the finish.
mended as (
    select
        followed.session_key,
        followed.track_sector,
        followed.last_message_at,
        followed.has_finished,
        coalesce(clears.signal, followed.signal) as signal,
        {{ add_seconds('followed.changed_at', 'clears.delay_s') }} as changed_at
    from followed
    cross join (
        select 'vsc_ending' as follows, 'track_clear' as signal, 15 as delay_s, 60 as overdue_s
        union all
        select 'safety_car_ending', 'track_clear', 120, 300
        union all
        select 'sector_yellow', 'sector_clear', 120, 900
        union all
        select null, null, 0, null
    ) as clears
    where
        clears.follows is null
        or (
            followed.signal = clears.follows
            and coalesce(followed.unanswered_s, followed.remaining_s) > clears.overdue_s
        )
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
                    when 'vsc' then 1 when 'sector_yellow' then 1 when 'vsc_ending' then -1 else 0
                end,
                signal,
                track_sector nulls first
        ) as step,
        signal in ('track_clear', 'suspended', 'resumed', 'finished') as is_reset
    from mended
),

layers as (
    select
        *,
        {{ carried(
            "case when signal = 'suspended' then true
                when signal in ('resumed', 'finished') then false end",
            'so_far'
        ) }} as is_red,
        {{ carried(
            "case when signal in ('safety_car', 'vsc', 'vsc_ending') then signal
                when signal in ('track_clear', 'suspended', 'finished') then 'none' end",
            'so_far'
        ) }} as neutralised_by,
        {{ carried(
            "case when signal = 'unknown' then true when is_reset then false end", 'so_far'
        ) }} as is_unknown,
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
        last_message_at,
        has_finished,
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
closed as (
    select
        periods.session_key,
        periods.status_label,
        periods.changed_at as started_at,
        coalesce(
            lead(periods.changed_at)
                over (partition by periods.session_key order by periods.changed_at),
            case
                when not periods.has_finished then null
                when sessions.scheduled_end_at > periods.last_message_at
                    then sessions.scheduled_end_at
                else periods.last_message_at
            end
        ) as ended_at
    from periods
    left join {{ ref('stg_sessions') }} as sessions on periods.session_key = sessions.session_key
)

select
    session_key,
    started_at,
    ended_at,
    status_label,
    {{ seconds_between('started_at', 'ended_at') }} as duration_s
from closed
