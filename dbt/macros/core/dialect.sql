{#- Where DuckDB and BigQuery spell things differently. Each macro gives the same value on both. -#}

{% macro type_double() %}{{ 'float64' if target.type == 'bigquery' else 'double' }}{% endmacro %}


{#- BigQuery takes a bare NULL for an integer once its SELECT groups or qualifies. -#}
{% macro null_timestamp() -%}
    cast(null as {{ 'timestamp' if target.type == 'bigquery' else 'timestamptz' }})
{%- endmacro %}


{% macro quoted(name) -%}
    {%- set mark = '`' if target.type == 'bigquery' else '"' -%}
    {{ mark ~ name ~ mark }}
{%- endmacro %}


{#- `text` is in UTC. -#}
{% macro timestamp_literal(text) -%}
    {{ 'timestamp' if target.type == 'bigquery' else 'timestamptz' }} '{{ text }}+00'
{%- endmacro %}


{% macro text_literal(value) -%}
    {%- if target.type == 'bigquery' -%}
        {#- A JSON string is a BigQuery string. -#}
        {{ tojson(value | string) }}
    {%- else -%}
        '{{ value | replace("'", "''") }}'
    {%- endif -%}
{%- endmacro %}


{% macro to_micros(timestamp) -%}
    {{ 'unix_micros' if target.type == 'bigquery' else 'epoch_us' }}({{ timestamp }})
{%- endmacro %}


{% macro add_seconds(timestamp, seconds) -%}
    {%- set micros = 'cast(round((' ~ seconds ~ ') * 1000000) as int64)' -%}
    {%- if target.type == 'bigquery' -%}
        timestamp_add({{ timestamp }}, interval {{ micros }} microsecond)
    {%- else -%}
        make_timestamptz(epoch_us({{ timestamp }}) + {{ micros }})
    {%- endif -%}
{%- endmacro %}


{% macro seconds_between(earlier, later) -%}
    (({{ to_micros(later) }} - {{ to_micros(earlier) }}) / 1000000)
{%- endmacro %}


{#- Patterns are RE2 on both engines, and hold no single quote. -#}
{% macro matches(text, pattern) -%}
    {%- if target.type == 'bigquery' -%}
        regexp_contains({{ text }}, r'{{ pattern }}')
    {%- else -%}
        regexp_matches({{ text }}, '{{ pattern }}')
    {%- endif -%}
{%- endmacro %}


{#- What the pattern's one group captures, or null. -#}
{% macro captured(text, pattern) -%}
    {%- if target.type == 'bigquery' -%}
        nullif(regexp_extract({{ text }}, r'{{ pattern }}'), '')
    {%- else -%}
        nullif(regexp_extract({{ text }}, '{{ pattern }}', 1), '')
    {%- endif -%}
{%- endmacro %}


{% macro try_cast(value, type) -%}
    {{ 'safe_cast' if target.type == 'bigquery' else 'try_cast' }}({{ value }} as {{ type }})
{%- endmacro %}


{#- The captured digits as a number. Plain casts disagree on `1.5`, `0x1` and `inf`. -#}
{% macro captured_integer(text, pattern='^([0-9]{1,9})(?:[.]0*)?$') -%}
    {{ try_cast(captured(text, pattern), 'int64') }}
{%- endmacro %}


{% macro captured_number(text, pattern='^[+]?(-?[0-9]{1,9}(?:[.][0-9]+)?)$') -%}
    {{ try_cast(captured(text, pattern), type_double()) }}
{%- endmacro %}
