{#- Each of `samples` with the number of the lap that its driver was on, or null between laps. -#}
{% macro with_lap(samples, time_column, columns) %}
    with lap_spans as (
        select session_key, driver_number, lap_number, started_at, ended_at
        from {{ scoped('fct_laps') }} as laps
        where started_at is not null
        qualify row_number() over (
            partition by session_key, driver_number, started_at order by lap_number desc
        ) = 1
    )

    select
        {{ columns | join(', ') }},
        if({{ time_column }} >= ended_at, null, lap_number) as lap_number
    from (
        {{ as_of(
            samples, time_column, 'lap_spans', 'started_at',
            keys=['session_key', 'driver_number'], columns=['lap_number', 'ended_at']
        ) }}
    ) as matched
{% endmacro %}
