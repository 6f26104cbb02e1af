{%- set this_pass = '(partition by moments.session_key, moments.driver_number, moments.lap_number)' -%}

with laps as (
    select * from {{ ref('base_laps') }}
),

-- A pit row is dated at the exit. Some races have none, but every out-lap follows a pass.
passes as (
    select
        session_key,
        driver_number,
        lap_number,
        reported_at as exited_at,
        lane_duration_s,
        stop_duration_s,
        false as is_inferred
    from {{ ref('base_pits') }}
    union all
    select session_key, driver_number, lap_number - 1, null, null, null, true
    from laps
    where is_race and is_pit_out_lap and lap_number > 1
),

placed as (
    select
        passes.*,
        coalesce(sessions.is_race, false) as is_race,
        laps.started_at as lap_started_at,
        laps.ended_at as lap_ended_at,
        passes.is_inferred or passes.lane_duration_s is not null
        or coalesce(laps.has_next_lap, false) as has_rejoined,
        {{ add_seconds('passes.exited_at', '-passes.lane_duration_s') }} as entered_at
    from passes
    left join {{ ref('stg_sessions') }} as sessions on passes.session_key = sessions.session_key
    left join laps
        on
            passes.session_key = laps.session_key
            and passes.driver_number = laps.driver_number
            and passes.lap_number = laps.lap_number
    qualify row_number() over (
        partition by passes.session_key, passes.driver_number, passes.lap_number
        order by passes.is_inferred
    ) = 1
),

-- The safety car keeps to the pit lane until it is sent back to the straight or its period ends.
routes as (
    select
        session_key,
        signal,
        sent_at as started_at,
        coalesce(
            lead(sent_at) over (partition by session_key order by sent_at, signal),
            {{ end_of_time() }}
        ) as ended_at
    from {{ ref('stg_race_control') }}
    where signal in ('via_pit_lane', 'via_straight', 'track_clear', 'red_flag', 'finished')
),

periods as (
    select session_key, signal as label, started_at, ended_at
    from routes
    where signal = 'via_pit_lane'
    union all
    select session_key, status_label, started_at, coalesce(ended_at, {{ end_of_time() }})
    from {{ ref('stg_track_status') }}
    where status_label in ('red_flag', 'safety_car', 'vsc', 'vsc_ending')
),

-- The timing line crosses the pit lane, so without times of its own a pass is at its in-lap's end.
moments as (
    select
        *,
        coalesce(entered_at, exited_at, lap_ended_at) as passed_at
    from placed
),

circumstances as (
    select
        moments.*,
        {{ count_if("periods.label = 'red_flag'") }} over {{ this_pass }} > 0 as is_red_flag_stop,
        {{ count_if("periods.label = 'via_pit_lane'") }} over {{ this_pass }} > 0 as is_behind_safety_car,
        {{ count_if("periods.label in ('safety_car', 'vsc', 'vsc_ending')") }} over {{ this_pass }} > 0
            as is_neutralised
    from moments
    left join periods
        on
            moments.session_key = periods.session_key
            and if(
                periods.label = 'red_flag',
                periods.started_at <= coalesce(moments.exited_at, moments.lap_ended_at)
                and periods.ended_at
                > coalesce(moments.entered_at, moments.lap_started_at, moments.exited_at),
                periods.started_at <= moments.passed_at and periods.ended_at > moments.passed_at
            )
    qualify row_number() over {{ this_pass }} = 1
),

-- A drive-through or stop-go is served at the next pass under green: no work is allowed first.
penalty_passes as (
    select
        passes.session_key,
        passes.driver_number,
        min(passes.lap_number) as lap_number
    from {{ ref('base_penalties') }} as penalties
    inner join circumstances as passes
        on
            penalties.session_key = passes.session_key
            and penalties.driver_number = passes.driver_number
            and penalties.sent_at < passes.passed_at
    where
        penalties.penalty_type in ('drive_through_penalty', 'stop_go_penalty')
        and not passes.is_neutralised
        and not passes.is_red_flag_stop
    group by passes.session_key, passes.driver_number, penalties.sent_at
),

judged as (
    select
        passes.*,
        served.lap_number is not null as is_penalty
    from circumstances as passes
    left join (select distinct * from penalty_passes) as served
        on
            passes.session_key = served.session_key
            and passes.driver_number = served.driver_number
            and passes.lap_number = served.lap_number
)

select
    session_key,
    driver_number,
    lap_number,
    entered_at,
    exited_at,
    lane_duration_s,
    stop_duration_s,
    is_inferred,
    is_red_flag_stop,
    is_behind_safety_car,
    is_neutralised,
    is_penalty,
    is_race and has_rejoined
    and not (is_red_flag_stop or is_behind_safety_car or is_penalty)
    and coalesce(lane_duration_s <= {{ var('longest_pit_stop_s') }}, true) as is_real_stop
from judged
