{#- A generic test: `columns` are all set, and no two rows share them. One scan does for both. -#}
{% test grain(model, columns) %}
    select
        {{ columns | join(', ') }},
        count(*) as row_count
    from {{ model }}
    group by {{ columns | join(', ') }}
    having count(*) > 1 {%- for column in columns %} or {{ column }} is null{% endfor %}
{% endtest %}


{% test at_least(model, column_name, lowest) %}
    select {{ column_name }} from {{ model }} where {{ column_name }} < {{ lowest }}
{% endtest %}
