{#-
The partition values that this build replaces, or none for all of them.

They come from F1STREAM_BUILD_SCOPE, a JSON list. It is read only at run time: as a variable, or
read while parsing, each new scope would make dbt parse the project again. A table that is being
created needs all of its partitions, whatever the scope.
-#}
{% macro build_scope() -%}
    {%- set text = env_var('F1STREAM_BUILD_SCOPE', '') | trim if execute else '' -%}
    {%- if not text or should_full_refresh() -%}
        {{ return(none) }}
    {%- endif -%}
    {%- if model.resource_type == 'model' -%}
        {%- set existing = load_cached_relation(this) -%}
        {%- set is_built = existing and existing.is_table -%}
        {%- if config.get('materialized') != 'by_partition' or not is_built -%}
            {{ return(none) }}
        {%- endif -%}
    {%- endif -%}
    {%- set values = fromjson(text) -%}
    {%- if values is not sequence or values is string or values is mapping -%}
        {{ exceptions.raise_compiler_error(
            'F1STREAM_BUILD_SCOPE is ' ~ text ~ '. Make it a JSON list such as [1, 2], or unset it.'
        ) }}
    {%- endif -%}
    {{ return(values) }}
{%- endmacro %}


{#- A condition that holds where `column` is one of the partitions being built. -#}
{% macro in_scope(column) -%}
    {%- set values = build_scope() -%}
    {%- if values is none -%}
        {{ column }} is not null
    {%- elif not values -%}
        false
    {%- elif values | reject('number') | list -%}
        {{ column }} in (
            {%- for value in values %}{{ text_literal(value) }}{{ ', ' if not loop.last }}{% endfor -%}
        )
    {%- else -%}
        {#- Planners carry a range across the joins inside a view, but not a list. -#}
        ({{ column }} in ({{ values | join(', ') }})
        and {{ column }} between {{ values | min }} and {{ values | max }})
    {%- endif -%}
{%- endmacro %}


{#-
A condition on `time_column` that drops no row in scope, and lets BigQuery skip the other days of
an entity's bronze table. Rows can be dated far from their partition's other rows, so the bounds
are looked up, at the cost of reading two clustered columns.
-#}
{% macro in_scope_days(entity, partition_column, time_column) -%}
    {%- set stored = source('bronze', entity) -%}
    {%- if target.type != 'bigquery' or not build_scope() -%}
        {{ return('true') }}
    {%- endif -%}
    {%- set field = quoted(bronze_meta(entity).time_field) -%}
    {%- set first, last = run_query(
        'select min(' ~ field ~ ') as first_at, max(' ~ field ~ ') as last_at from ' ~ stored
        ~ ' where ' ~ in_scope(partition_column)
    ).rows[0] -%}
    {%- if first is none -%}
        {{ return('true') }}
    {%- endif -%}
    {{ time_column }} between {{ timestamp_literal(first.date() ~ ' 00:00:00') }}
    and {{ timestamp_literal(last.date() ~ ' 23:59:59.999999') }}
{%- endmacro %}


{#-
Replaces dbt's macro of this name, through which each generic test reads its model. A model that
has a `partition_column` is tested only in the partitions that were just built.
-#}
{% macro get_where_subquery(relation) -%}
    {%- set conditions = [config.get('where')] if config.get('where') else [] -%}
    {%- if build_scope() is not none and model.get('attached_node') -%}
        {%- set column = graph.nodes[model.attached_node].config.meta.get('partition_column') -%}
        {%- do conditions.append(in_scope(column)) if column -%}
    {%- endif -%}
    {%- if not conditions -%}
        {{ return(relation) }}
    {%- endif -%}
    {%- set condition = conditions | join(') and (') -%}
    {{ return('(select * from ' ~ relation ~ ' where (' ~ condition ~ ')) dbt_subquery') }}
{%- endmacro %}
