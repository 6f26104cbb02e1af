{{ config(tags=['timing']) }}

{%- set fields = [
    'full_name', 'first_name', 'last_name', 'name_acronym', 'broadcast_name',
    'team_name', 'team_colour', 'country_code', 'headshot_url',
] %}

with entrants as (
    {%- for model in ('stg_drivers', 'base_laps', 'base_results') %}
    select session_key, driver_number from {{ ref(model) }} where {{ in_scope('session_key') }}
    {{ 'union distinct' if not loop.last }}
    {%- endfor %}
),

listed as (
    select
        entrants.session_key,
        entrants.driver_number,
        sessions.meeting_key,
        -- A session that the calendar lacks is a meeting of its own.
        coalesce(sessions.meeting_key, -entrants.session_key) as weekend
        {%- for field in fields %},
        drivers.{{ field }}
        {%- endfor %}
    from entrants
    left join {{ ref('dim_sessions') }} as sessions on entrants.session_key = sessions.session_key
    left join {{ scoped('stg_drivers') }} as drivers on {{ same_driver('entrants', 'drivers') }}
),

-- A number means one person only within a meeting, so a blank is filled from no further away.
filled as (
    select
        meeting_key,
        session_key,
        driver_number
        {%- for field in fields %},
        coalesce({{ field }}, last_value({{ field }} ignore nulls) over this_weekend) as {{ field }}
        {%- endfor %}
    from listed
    window this_weekend as (
        partition by weekend, driver_number order by session_key
        rows between unbounded preceding and unbounded following
    )
)

select
    meeting_key,
    session_key,
    driver_number,
    -- Numbers change and full names are respelled, but the three letters stay.
    upper(coalesce(
        name_acronym,
        substr(replace(last_name, ' ', ''), 1, 3),
        {{ captured('full_name', '([A-Z]{3})') }},
        full_name
    )) as driver_id,
    coalesce(full_name, first_name || ' ' || last_name, broadcast_name) as full_name,
    first_name,
    last_name,
    name_acronym,
    team_name,
    {{ captured('upper(team_colour)', '^#?([0-9A-F]{6})$') }} as team_colour,
    country_code,
    headshot_url
from filled
