{#-
Each row of `left`, with `columns` from the latest row of `right` at or before it that has the
same `keys`, or with nulls. `right_time` must be set, and unique within the keys.

BigQuery has no ASOF JOIN, and a range join there is quadratic, so both sides are merged into one
timeline along which the latest right row is carried.
-#}
{% macro as_of(left, left_time, right, right_time, keys, columns) %}
    {%- if target.type == 'bigquery' %}
    select
        left_row.*
        {%- for column in columns %},
        right_row.{{ column }}
        {%- endfor %}
    from (
        select
            is_left,
            left_row,
            last_value(right_row ignore nulls) over (
                partition by {{ keys | join(', ') }} order by moment, is_left
                rows between unbounded preceding and current row
            ) as right_row
        from (
            select
                {{ keys | join(', ') }},
                {{ left_time }} as moment,
                true as is_left,
                left_side as left_row,
                null as right_row
            from {{ left }} as left_side
            union all
            select {{ keys | join(', ') }}, {{ right_time }}, false, null, struct(
                {%- for column in columns %}
                {{ column }} as {{ column }}{{ ',' if not loop.last }}
                {%- endfor %}
            )
            from {{ right }}
        ) as timeline
    ) as carried
    where is_left
    {%- else %}
    select
        left_side.*
        {%- for column in columns %},
        right_side.{{ column }}
        {%- endfor %}
    from {{ left }} as left_side
    asof left join {{ right }} as right_side
        on
            {%- for key in keys %}
            left_side.{{ key }} = right_side.{{ key }} and
            {%- endfor %}
            left_side.{{ left_time }} >= right_side.{{ right_time }}
    {%- endif %}
{% endmacro %}
