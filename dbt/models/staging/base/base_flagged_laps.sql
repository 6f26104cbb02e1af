{%- set this_lap = '(partition by laps.session_key, laps.driver_number, laps.lap_number)' -%}

with laps as (
    select * from {{ ref('base_laps') }}
),

neutralisations as (
    select
        session_key,
        status_label,
        started_at,
        coalesce(ended_at, {{ end_of_time() }}) as ended_at
    from {{ ref('stg_track_status') }}
    where status_label in ('safety_car', 'vsc', 'vsc_ending', 'red_flag')
),

-- After a red flag, the safety car can lead several laps without being announced as deployed.
lead_ins as (
    select
        session_key,
        'lead_in' as status_label,
        max(if(signal = 'red_flag', sent_at, null)) over (
            partition by session_key order by sent_at
        ) as started_at,
        sent_at as ended_at
    from {{ ref('stg_race_control') }}
    where signal in ('red_flag', 'restart_called')
    qualify signal = 'restart_called' and lag(signal) over (
        partition by session_key order by sent_at, signal
    ) = 'red_flag'
),

-- A lap with one end unknown is taken to last a minute and a half.
neutralised as (
    select
        laps.*,
        {%- for flag, labels in [
            ('is_safety_car_lap', "'safety_car'"),
            ('is_vsc_lap', "'vsc', 'vsc_ending'"),
            ('is_under_red_flag', "'red_flag'"),
            ('is_lead_in_lap', "'lead_in'"),
        ] %}
        if(
            coalesce(laps.started_at, laps.ended_at) is null,
            null,
            {{ count_if('periods.status_label in (' ~ labels ~ ')') }} over {{ this_lap }} > 0
        ) as {{ flag }}{{ ',' if not loop.last }}
        {%- endfor %}
    from laps
    left join (select * from neutralisations union all select * from lead_ins) as periods
        on
            laps.session_key = periods.session_key
            and periods.started_at
            < coalesce(laps.ended_at, {{ add_seconds('laps.started_at', 90) }})
            and periods.ended_at
            > coalesce(laps.started_at, {{ add_seconds('laps.ended_at', -90) }})
    qualify row_number() over {{ this_lap }} = 1
),

-- The lap that leaves the pit lane after a stoppage can begin just after the red flag has ended.
red_flagged as (
    select
        *,
        is_under_red_flag or coalesce(
            is_race and is_pit_out_lap and max(is_under_red_flag) over lap_before, false
        ) as is_red_flag_lap
    from neutralised
    window lap_before as (
        partition by session_key, driver_number order by lap_number
        range between 1 preceding and 1 preceding
    )
),

verdicts as (
    select session_key, driver_number, lap_number, not is_reinstatement as is_deleted
    from {{ ref('stg_lap_deletions') }}
    where lap_number is not null
    qualify row_number() over (
        partition by session_key, driver_number, lap_number
        order by sent_at desc, is_reinstatement desc
    ) = 1
),

flagged as (
    select
        laps.*,
        -- In races a pit row carries the in-lap's number, and elsewhere the out-lap's.
        coalesce(laps.is_next_pit_out_lap, false)
        or (laps.is_race and pits.lap_number is not null) as is_pit_in_lap,
        coalesce(verdicts.is_deleted, false) as is_deleted,
        coalesce(
            abs(laps.sector_1_s + laps.sector_2_s + laps.sector_3_s - laps.lap_time_s) < 0.0035,
            false
        ) as is_accurate,
        laps.is_race and not laps.is_red_flag_lap and (
            laps.is_lead_in_lap or coalesce(max(laps.is_red_flag_lap) over lap_before, false)
        ) as is_restart_lap,
        coalesce(laps.is_pit_out_lap, false)
        or (laps.is_race and count(pits.lap_number) over lap_before > 0) as is_out_lap
    from red_flagged as laps
    left join {{ ref('base_pits') }} as pits on {{ same_lap('laps', 'pits') }}
    left join verdicts on {{ same_lap('laps', 'verdicts') }}
    window lap_before as (
        partition by laps.session_key, laps.driver_number order by laps.lap_number
        range between 1 preceding and 1 preceding
    )
),

phases as (
    select
        session_key,
        phase,
        min(occurred_at) as opened_at,
        coalesce(
            lead(min(occurred_at)) over (partition by session_key order by min(occurred_at), phase),
            {{ end_of_time() }}
        ) as next_opened_at,
        min(if(status = 'finished', occurred_at, null)) as flagged_at
    from {{ ref('stg_session_status') }}
    where phase is not null
    group by session_key, phase
)

select
    laps.meeting_key,
    laps.session_key,
    laps.session_kind,
    laps.driver_number,
    laps.lap_number,
    phases.phase,
    laps.started_at,
    laps.ended_at,
    laps.lap_time_s,
    laps.sector_1_s,
    laps.sector_2_s,
    laps.sector_3_s,
    laps.intermediate_1_kph,
    laps.intermediate_2_kph,
    laps.speed_trap_kph,
    laps.is_pit_in_lap,
    laps.is_out_lap as is_pit_out_lap,
    laps.is_pit_in_lap or laps.is_out_lap as is_pit_lap,
    laps.is_deleted,
    laps.is_accurate,
    laps.is_safety_car_lap,
    laps.is_vsc_lap,
    laps.is_red_flag_lap,
    laps.is_restart_lap,
    coalesce(
        laps.is_accurate and laps.lap_number > 1 and not (
            laps.is_pit_in_lap or laps.is_out_lap or laps.is_deleted or laps.is_safety_car_lap
            or laps.is_vsc_lap or laps.is_red_flag_lap or laps.is_restart_lap
        ),
        false
    ) as is_valid_lap,
    -- A lap's start is approximate, so one begun just before the flag gets a moment's grace.
    if(
        phases.phase is null,
        null,
        laps.lap_time_s is not null
        and not (laps.is_pit_in_lap or laps.is_out_lap or laps.is_deleted)
        and coalesce(laps.started_at < {{ add_seconds('phases.flagged_at', 3) }}, true)
    ) as is_counted_lap
from flagged as laps
left join phases
    on
        laps.session_key = phases.session_key
        and laps.started_at >= phases.opened_at
        and laps.started_at < phases.next_opened_at
