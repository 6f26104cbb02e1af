{#- The rows of a model that belong to the sessions being built, as a subquery. -#}
{% macro scoped(model_name) -%}
    (select * from {{ ref(model_name) }} where {{ in_scope('session_key') }})
{%- endmacro %}


{% macro same_driver(left, right) -%}
    {{ left }}.session_key = {{ right }}.session_key
    and {{ left }}.driver_number = {{ right }}.driver_number
{%- endmacro %}


{% macro same_lap(left, right) -%}
    {{ same_driver(left, right) }} and {{ left }}.lap_number = {{ right }}.lap_number
{%- endmacro %}


{#- The names that gold tables carry beside their keys. -#}
{% macro event_names(sessions='sessions') -%}
    {{ sessions }}.season,
    {{ sessions }}.meeting_key,
    {{ sessions }}.meeting_name,
    {{ sessions }}.session_name
{%- endmacro %}


{% macro driver_names(drivers='drivers') -%}
    {{ drivers }}.name_acronym,
    {{ drivers }}.full_name as driver_name,
    {{ drivers }}.team_name
{%- endmacro %}
