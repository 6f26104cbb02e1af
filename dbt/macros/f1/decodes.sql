{#- A value outside its physical range is a fault of the feed, and unknown. -#}
{% macro within(value, lowest, highest) -%}
    if({{ value }} between {{ lowest }} and {{ highest }}, {{ value }}, null)
{%- endmacro %}


{% macro duration_s(value) %}{{ within(value, 0.001, 86400) }}{% endmacro %}


{% macro lap_count(value) %}{{ within(value, 0, 9999) }}{% endmacro %}


{% macro clean_text(value) %}nullif(trim({{ value }}), ''){% endmacro %}


{#- A gap is seconds (`1.5`, `+1.5`) or whole laps (`+1 LAP`, `+2 LAPS`, `1 L`, `1L`). -#}
{% macro gap_seconds(text) %}{{ captured_number('trim(' ~ text ~ ')') }}{% endmacro %}


{% macro gap_laps(text) -%}
    if(
        {{ gap_seconds(text) }} is not null,
        0,
        {{ captured_integer('upper(trim(' ~ text ~ '))', '^[+]?([0-9]{1,4}) ?L(?:APS?)?$') }}
    )
{%- endmacro %}


{#- `08:00:00` or `-04:00:00`, as seconds ahead of UTC. -#}
{% macro utc_offset_s(text) -%}
    if({{ text }} like '-%', -1, 1) * (
        3600 * {{ captured_integer(text, '^[-+]?([0-9]{1,2}):') }}
        + 60 * {{ captured_integer(text, '^[-+]?[0-9]{1,2}:([0-9]{2})') }}
    )
{%- endmacro %}


{#-
Race control writes times of day by the track's clock. This is the instant nearest to `sent_at`
at which that clock shows `clock`, so it is also right across midnight.
-#}
{% macro local_clock_to_utc(clock, sent_at, offset_s) -%}
    {%- set clock_s -%}
        3600 * {{ captured_integer(clock, '^([0-9]+):') }}
        + 60 * {{ captured_integer(clock, '^[0-9]+:([0-9]+)') }}
        + coalesce({{ captured_integer(clock, '^[0-9]+:[0-9]+:([0-9]+)') }}, 0)
    {%- endset -%}
    {%- set day_us = 86400000000 -%}
    {#- Adding two and a half days keeps the dividend positive and centres the result on zero. -#}
    {%- set ahead_s -%}
        mod(
            ({{ clock_s }} - {{ offset_s }}) * 1000000
            - mod({{ to_micros(sent_at) }}, {{ day_us }}) + {{ day_us * 5 // 2 }},
            {{ day_us }}
        ) / 1000000 - 12 * 3600
    {%- endset -%}
    {{ add_seconds(sent_at, ahead_s) }}
{%- endmacro %}


{#- The latest `value` that is not null, at or before each row of the named window. -#}
{% macro carried(value, window) -%}
    last_value({{ value }} ignore nulls) over {{ window }}
{%- endmacro %}
