{%- set fields = [
    'full_name', 'first_name', 'last_name', 'name_acronym', 'broadcast_name',
    'team_name', 'team_colour', 'country_code', 'headshot_url',
] -%}

-- A reply can list a driver twice, once half empty, so here the last row does not simply win.
with listed as ({{ session_rows('drivers', keep_repeats=true) }}),

cleaned as (
    select
        session_key,
        driver_number,
        {%- for field in fields %}
        {{ clean_text(field) }} as {{ field }},
        {%- endfor %}
        _row as row_index
    from listed
    where driver_number is not null
),

ranked as (
    select
        *,
        row_number() over (
            partition by session_key, driver_number
            order by
                0
                {%- for field in fields %}
                + if({{ field }} is null, 1, 0)
                {%- endfor %},
                row_index desc
        ) as preference
    from cleaned
)

select
    session_key,
    driver_number
    {%- for field in fields %},
    first_value({{ field }} ignore nulls) over (
        partition by session_key, driver_number order by preference
        rows between unbounded preceding and unbounded following
    ) as {{ field }}
    {%- endfor %}
from ranked
qualify preference = 1
