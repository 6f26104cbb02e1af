with lights as (
    select session_key, max(sent_at) as lights_out_at
    from {{ ref('stg_race_control') }}
    where signal in ('green_light', 'started') and lap_number = 1
    group by session_key
),

laps as (
    select
        laps.*,
        sessions.meeting_key as calendar_meeting_key,
        coalesce(sessions.session_kind, 'practice') as session_kind,
        coalesce(sessions.is_race, false) as is_race,
        lights.lights_out_at,
        {{ duration_s('laps.lap_duration') }} as lap_time_s
    from ({{ session_rows('laps') }}) as laps
    left join {{ ref('stg_sessions') }} as sessions on laps.session_key = sessions.session_key
    left join lights on laps.session_key = lights.session_key
    where laps.driver_number is not null and {{ lap_count('laps.lap_number') }} is not null
),

-- Laps go missing, so a neighbour is found by its number and never by its row.
neighbours as (
    select
        *,
        max({{ add_seconds('date_start', 'lap_time_s') }}) over lap_before as previous_ended_at,
        max(date_start) over lap_after as next_started_at,
        max(is_pit_out_lap) over lap_after as is_next_pit_out_lap,
        count(*) over lap_after > 0 as has_next_lap,
        min(if(lap_number = 1, date_start, null)) over whole_session as first_start_at,
        min(if(lap_number = 2, date_start, null)) over whole_session as first_crossing_at
    from laps
    window
        lap_before as (
            partition by session_key, driver_number order by lap_number
            range between 1 preceding and 1 preceding
        ),
        lap_after as (
            partition by session_key, driver_number order by lap_number
            range between 1 following and 1 following
        ),
        whole_session as (partition by session_key)
),

-- In a race, lap 1's own start can be null or the time of a restart. All cars start together.
started as (
    select
        *,
        coalesce(
            case
                when not is_race then date_start
                when lap_number != 1 then coalesce(date_start, previous_ended_at)
                when first_start_at < first_crossing_at or first_crossing_at is null
                    then first_start_at
            end,
            {{ add_seconds('next_started_at', '-lap_time_s') }},
            if(
                is_race and lap_number = 1
                and {{ seconds_between('lights_out_at', 'first_crossing_at') }} between 0 and 300,
                lights_out_at,
                null
            )
        ) as started_at
    from neighbours
),

timed as (
    select
        *,
        {{ add_seconds('started_at', 'lap_time_s') }} as timed_end_at
    from started
)

select
    coalesce(calendar_meeting_key, meeting_key) as meeting_key,
    session_key,
    session_kind,
    is_race,
    driver_number,
    lap_number,
    started_at,
    case
        -- Outside races, the lap after a visit to the garage starts at the pit exit.
        when not is_race and timed_end_at < next_started_at and is_next_pit_out_lap
            then timed_end_at
        -- After the flag, the feed can open one more lap, minutes late and never timed.
        when {{ seconds_between('timed_end_at', 'next_started_at') }} > 60 and is_race
            and lap_number > 1 and is_next_pit_out_lap is not true
            then timed_end_at
        else coalesce(next_started_at, timed_end_at)
    end as ended_at,
    lap_time_s,
    {%- for sector in (1, 2, 3) %}
    {{ duration_s('duration_sector_' ~ sector) }} as sector_{{ sector }}_s,
    {%- endfor %}
    i1_speed as intermediate_1_kph,
    i2_speed as intermediate_2_kph,
    st_speed as speed_trap_kph,
    is_pit_out_lap,
    is_next_pit_out_lap,
    has_next_lap
from timed
