{#-
Aggregates whose result depends neither on the engine nor on the order of the rows. A sum of
floats depends on both, so these add up whole thousandths.
-#}

{% macro thousandths(value) %}cast(round(({{ value }}) * 1000) as int64){% endmacro %}


{% macro count_if(condition) %}count(if({{ condition }}, 1, null)){% endmacro %}


{#- DuckDB widens a sum of integers to 128 bits, which Parquet would store as a float. -#}
{% macro sum_integers(value) %}cast(sum({{ value }}) as int64){% endmacro %}


{% macro exact_sum(value) %}({{ sum_integers(thousandths(value)) }} / 1000){% endmacro %}


{% macro exact_mean(value, over='') -%}
    (round(sum({{ thousandths(value) }}) {{ over }}
    / nullif(count({{ value }}) {{ over }}, 0)) / 1000)
{%- endmacro %}


{#- BigQuery's only quantile aggregate is approximate. -#}
{% macro exact_median(value) -%}
    {%- set whole = thousandths(value) -%}
    {%- if target.type == 'bigquery' -%}
        {%- set sorted = 'array_agg(' ~ whole ~ ' ignore nulls order by ' ~ whole ~ ')' -%}
        ((
            {{ sorted }}[safe_offset(div(count({{ value }}) - 1, 2))]
            + {{ sorted }}[safe_offset(div(count({{ value }}), 2))]
        ) / 2000)
    {%- else -%}
        (median({{ whole }}) / 1000)
    {%- endif -%}
{%- endmacro %}
