{#- Entity: its model, its time column and, if it ticks, the seconds of silence that make a gap. -#}
{%- set feeds = {
    'car_data': ('fct_telemetry', 'sampled_at', 10),
    'locations': ('int_location_instants', 'sampled_at', 10),
    'intervals': ('fct_intervals', 'measured_at', 120),
    'weather': ('base_weather', 'measured_at', 180),
    'laps': ('fct_laps', 'started_at', none),
    'positions': ('fct_positions', 'changed_at', none),
    'pits': ('base_pits', 'reported_at', none),
    'race_control': ('stg_race_control', 'sent_at', none),
    'team_radio': ('stg_team_radio', 'sent_at', none),
    'overtakes': ('stg_overtakes', 'overtaken_at', none),
    'drivers': ('stg_drivers', none, none),
    'stints': ('stg_stints', none, none),
    'session_results': ('fct_results', none, none),
    'starting_grids': ('stg_starting_grids', none, none),
    'championship_drivers': ('stg_championship_drivers', none, none),
    'championship_teams': ('stg_championship_teams', none, none),
} -%}

with entities as (
    {%- for entity, (model, time, gap_s) in feeds.items() %}
    select '{{ entity }}' as entity, cast({{ gap_s or 'null' }} as int64) as gap_s
    {{ 'union all' if not loop.last }}
    {%- endfor %}
),

loads as (
    select
        session_key,
        entity,
        {{ sum_integers('reject_count') }} as reject_count,
        min(is_partition_whole and kind = 'snapshot') as is_settled
    from (
        select *, {{ captured_integer('partition_key') }} as session_key
        from {{ ref('stg_load_audit') }}
    ) as batches
    where
        not is_superseded
        and entity in (select feeds.entity from entities as feeds)
        and {{ in_scope('session_key') }}
    group by session_key, entity
),

instants as (
    {%- for entity, (model, time, gap_s) in feeds.items() %}
    select
        session_key,
        '{{ entity }}' as entity,
        {{ time or null_timestamp() }} as happened_at,
        {{ sum_integers('row_count') if entity == 'locations' else 'count(*)' }} as row_count
    from {{ scoped(model) }} as {{ entity }}
    group by session_key{{ ', ' ~ time if time }}
    {{ 'union all' if not loop.last }}
    {%- endfor %}
),

-- Feeds are judged while cars are lapping: what they do in the hour before does not matter.
running as (
    select session_key, min(started_at) as started_at, max(ended_at) as ended_at
    from {{ scoped('fct_laps') }} as laps
    group by session_key
    having min(laps.started_at) < max(laps.ended_at)
),

ticks as (
    select instants.session_key, instants.entity, instants.happened_at
    from instants
    inner join running on instants.session_key = running.session_key
    where instants.happened_at between running.started_at and running.ended_at
    {%- for edge in ('started_at', 'ended_at') %}
    union all
    select running.session_key, entities.entity, running.{{ edge }} from running cross join entities
    {%- endfor %}
),

-- A feed may fall silent under a red flag.
silences as (
    select
        steps.session_key,
        steps.entity,
        steps.silence_s
    from (
        select
            ticks.*,
            entities.gap_s,
            lag(ticks.happened_at) over in_order as previous_at,
            {{ seconds_between('lag(ticks.happened_at) over in_order', 'ticks.happened_at') }}
                as silence_s
        from ticks
        inner join entities on ticks.entity = entities.entity
        where entities.gap_s is not null
        window in_order as (partition by ticks.session_key, ticks.entity order by ticks.happened_at)
    ) as steps
    left join {{ scoped('fct_track_status') }} as stoppages
        on
            steps.session_key = stoppages.session_key
            and stoppages.status_label = 'red_flag'
            and steps.previous_at >= {{ add_seconds('stoppages.started_at', '-steps.gap_s') }}
            and steps.happened_at <= {{ add_seconds('stoppages.ended_at', 300) }}
    where steps.silence_s > steps.gap_s and stoppages.session_key is null
),

gaps as (
    select session_key, entity, count(*) as gap_count, max(silence_s) as longest_gap_s
    from silences
    group by session_key, entity
),

totals as (
    select
        session_key,
        entity,
        {{ sum_integers('row_count') }} as row_count,
        min(happened_at) as first_row_at,
        max(happened_at) as last_row_at
    from instants
    group by session_key, entity
),

-- Outside races, the result counts laps in another way than the feed numbers them.
driver_laps as (
    select
        drivers.session_key,
        greatest(
            coalesce(max(laps.lap_number), 0),
            coalesce(max(if(sessions.is_race, results.laps_completed, null)), 0)
        ) - {{ count_if('laps.lap_number > 0') }} as missing_lap_count
    from {{ scoped('dim_drivers') }} as drivers
    left join {{ ref('dim_sessions') }} as sessions on drivers.session_key = sessions.session_key
    left join {{ scoped('fct_results') }} as results on {{ same_driver('drivers', 'results') }}
    left join {{ scoped('fct_laps') }} as laps on {{ same_driver('drivers', 'laps') }}
    group by drivers.session_key, drivers.driver_number
),

missing_laps as (
    select session_key, {{ sum_integers('missing_lap_count') }} as missing_lap_count
    from driver_laps
    group by session_key
),

faults as (
    select session_key, entity, count(*) as fault_count
    from (
        select session_key, 'race_control' as entity
        from {{ scoped('stg_race_control') }} as messages
        where signal = 'unknown'
        union all
        select session_key, 'race_control'
        from {{ scoped('fct_track_status') }} as periods
        where ended_at is null and status_label not in ('all_clear', 'yellow', 'unknown')
        union all
        select session_key, 'stints'
        from {{ scoped('stg_stints') }} as stints
        where is_inverted or compound is null
        union all
        select session_key, 'pits'
        from {{ scoped('fct_pits') }} as passes
        where is_inferred
        union all
        -- Even the shortest race that counts gives points to the first five.
        select results.session_key, 'session_results'
        from {{ scoped('fct_results') }} as results
        where results.position <= 5 and results.points = 0
        union all
        select session_key, 'drivers'
        from {{ scoped('dim_drivers') }} as drivers
        where full_name is null or team_name is null
    ) as found
    group by session_key, entity
),

coverage as (
    select
        loaded.session_key,
        entities.entity,
        {{ event_names() }},
        coalesce(totals.row_count, 0) as row_count,
        totals.first_row_at,
        totals.last_row_at,
        if(
            entities.gap_s is null or running.session_key is null or totals.row_count is null,
            null,
            coalesce(gaps.gap_count, 0)
        ) as gap_count,
        if(totals.row_count is null, null, gaps.longest_gap_s) as longest_gap_s,
        if(entities.entity = 'laps', missing_laps.missing_lap_count, null) as missing_lap_count,
        coalesce(faults.fault_count, 0) as fault_count,
        coalesce(loads.reject_count, 0) as reject_count,
        loads.is_settled
    from (select distinct session_key from loads) as loaded
    cross join entities
    left join {{ ref('dim_sessions') }} as sessions on loaded.session_key = sessions.session_key
    left join running on loaded.session_key = running.session_key
    left join missing_laps on loaded.session_key = missing_laps.session_key
    {%- for part in ('loads', 'totals', 'gaps', 'faults') %}
    left join {{ part }}
        on loaded.session_key = {{ part }}.session_key and entities.entity = {{ part }}.entity
    {%- endfor %}
    -- What this kind of session never has is not missing.
    where
        loads.entity is not null
        or case
            when entities.entity = 'starting_grids' then sessions.is_qualifying
            when entities.entity in ('intervals', 'overtakes') then sessions.is_race
            when entities.entity like 'championship%' then sessions.is_race
            else true
        end
)

select
    *,
    case
        when is_settled is null then 'not_loaded'
        when not is_settled then 'unsettled'
        when gap_count > 0 or missing_lap_count > 0 or fault_count > 0 or reject_count > 0
            then 'flawed'
        when row_count = 0 then 'empty'
        else 'complete'
    end as status
from coverage
