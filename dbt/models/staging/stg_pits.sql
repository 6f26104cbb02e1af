{%- set this_pass =
    '(partition by moments.session_key, moments.driver_number, moments.lap_number)' -%}

-- A pit row is dated at the exit. Some races have none, but every out-lap follows a pass.
with evidence as (
    select
        session_key,
        driver_number,
        lap_number,
        true as is_reported,
        reported_at as exited_at,
        lane_duration_s,
        stop_duration_s,
        null as lap_started_at,
        null as lap_ended_at,
        lane_duration_s is not null as has_rejoined,
        true as is_pass
    from {{ ref('base_pits') }}
    union all
    select
        session_key,
        driver_number,
        lap_number,
        false,
        null,
        null,
        null,
        started_at,
        ended_at,
        has_next_lap,
        is_race and is_next_pit_out_lap
    from {{ ref('base_laps') }}
),

passes as (
    select
        session_key,
        driver_number,
        lap_number,
        not max(is_reported) as is_inferred
        {%- for column in (
            'exited_at', 'lane_duration_s', 'stop_duration_s', 'lap_started_at', 'lap_ended_at',
            'has_rejoined',
        ) %},
        max({{ column }}) as {{ column }}
        {%- endfor %}
    from evidence
    group by session_key, driver_number, lap_number
    having max(is_pass)
),

placed as (
    select
        passes.*,
        coalesce(sessions.is_race, false) as is_race,
        {{ add_seconds('passes.exited_at', '-passes.lane_duration_s') }} as entered_at
    from passes
    left join {{ ref('stg_sessions') }} as sessions on passes.session_key = sessions.session_key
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
        {{ count_if("periods.label = 'via_pit_lane'") }} over {{ this_pass }} > 0
            as is_behind_safety_car,
        {{ count_if("periods.label in ('safety_car', 'vsc', 'vsc_ending')") }}
            over {{ this_pass }} > 0 as is_neutralised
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
green_passes as (
    select
        *,
        not is_neutralised and not is_red_flag_stop as is_green,
        max(if(is_neutralised or is_red_flag_stop, null, passed_at)) over (
            partition by session_key, driver_number order by lap_number
            rows between unbounded preceding and 1 preceding
        ) as previous_green_pass_at
    from circumstances
),

judged as (
    select
        passes.*,
        penalties.sent_at is not null as is_penalty
    from green_passes as passes
    left join {{ ref('base_penalties') }} as penalties
        on
            {{ same_driver('passes', 'penalties') }}
            and passes.is_green
            and penalties.penalty_type in ('drive_through_penalty', 'stop_go_penalty')
            and penalties.sent_at < passes.passed_at
            and penalties.sent_at >= coalesce(passes.previous_green_pass_at, penalties.sent_at)
    qualify row_number() over (
        partition by passes.session_key, passes.driver_number, passes.lap_number
    ) = 1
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
