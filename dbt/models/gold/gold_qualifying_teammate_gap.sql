with official_times as (
    {%- for phase in (1, 2, 3) %}
    select
        session_key,
        driver_number,
        {{ phase }} as phase,
        q{{ phase }}_s as lap_time_s,
        true as is_official
    from {{ scoped('fct_results') }} as results
    where q{{ phase }}_s is not null
    {{ 'union all' if not loop.last }}
    {%- endfor %}
),

-- Laps can be missing, so they stand in only for a driver who has no official time.
times as (
    select *
    from (
        select * from official_times
        union all
        select session_key, driver_number, phase, min(lap_time_s), false
        from {{ scoped('fct_laps') }} as laps
        where is_counted_lap
        group by session_key, driver_number, phase
    ) as both_sources
    qualify is_official = max(is_official) over (partition by session_key, driver_number)
),

pairs as (
    select * from {{ scoped('int_teammates') }} as teammates
),

last_shared_phase as (
    select
        pairs.session_key,
        pairs.driver_number,
        own.phase,
        own.lap_time_s,
        other.lap_time_s as teammate_lap_time_s,
        {{ thousandths('own.lap_time_s - other.lap_time_s') }} as gap_ms,
        own.is_official and other.is_official as is_official
    from pairs
    inner join times as own on {{ same_driver('pairs', 'own') }}
    inner join times as other
        on
            pairs.session_key = other.session_key
            and pairs.teammate_number = other.driver_number
            and own.phase = other.phase
    qualify row_number() over (
        partition by pairs.session_key, pairs.driver_number order by own.phase desc
    ) = 1
)

select
    pairs.session_key,
    pairs.driver_number,
    {{ event_names() }},
    {{ driver_names() }},
    pairs.teammate_number,
    teammates.name_acronym as teammate_acronym,
    teammates.full_name as teammate_name,
    gaps.phase,
    gaps.lap_time_s,
    gaps.teammate_lap_time_s,
    gaps.gap_ms / 1000 as gap_s,
    round(100 * gaps.gap_ms / gaps.teammate_lap_time_s) / 1000 as gap_pct,
    gaps.is_official
from pairs
inner join {{ ref('dim_sessions') }} as sessions on pairs.session_key = sessions.session_key
inner join {{ scoped('dim_drivers') }} as drivers on {{ same_driver('pairs', 'drivers') }}
inner join {{ scoped('dim_drivers') }} as teammates
    on pairs.session_key = teammates.session_key and pairs.teammate_number = teammates.driver_number
left join last_shared_phase as gaps on {{ same_driver('pairs', 'gaps') }}
where sessions.is_qualifying
