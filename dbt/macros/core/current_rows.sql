{#-
The current rows of a bronze table, with their batch's partition as `_partition`.

A row is current when its batch is audited, no later snapshot covers it, and no later row has
its key. With `keep_repeats`, a key that the last batch repeats gives all of those rows.

A filter on a key column reaches the scan, because the only window is partitioned by the key.
-#}
{% macro current_rows(entity, keep_repeats=false) -%}
    {%- set meta = bronze_meta(entity) -%}
    {%- set row_time = start_of_time() -%}
    {%- if meta.get('time_field') -%}
        {%- set row_time = 'coalesce(stored.' ~ quoted(meta.time_field) ~ ', ' ~ row_time ~ ')' -%}
    {%- endif %}
    with batches as ({{ audited_batches(entity) }}),

    covers as ({{ covered_spans('batches') }})

    select
        stored.*,
        batches.partition_key as _partition
    from {{ source('bronze', entity) }} as stored
    inner join batches on stored._batch_id = batches.batch_id
    left join covers
        on
            stored._batch_id = covers.batch_id
            and {{ row_time }} >= covers.span_from
            and {{ row_time }} < covers.span_to
    where covers.batch_id is null
    {%- if meta.get('key') %}
    qualify {{ 'rank' if keep_repeats else 'row_number' }}() over (
        partition by
            batches.partition_key
            {%- for column in meta.key %}, {{ partition_term(entity, column) }}{% endfor %}
        order by batches.batch_order desc{% if not keep_repeats %}, stored._row desc{% endif %}
    ) = 1
    {%- endif %}
{%- endmacro %}


{#- BigQuery cannot partition a window by a float. -#}
{% macro partition_term(entity, column) -%}
    {%- set declared = bronze_source(entity).get('columns', {}).get(column, {}) -%}
    {%- if (declared.get('data_type') or '') | lower in ('float', 'float64', 'double') -%}
        cast(stored.{{ quoted(column) }} as string)
    {%- else -%}
        stored.{{ quoted(column) }}
    {%- endif -%}
{%- endmacro %}


{#- What bronze.yml says of an entity. It is empty while dbt parses, when there is no graph yet. -#}
{% macro bronze_source(entity) -%}
    {{ return(graph.sources['source.' ~ project_name ~ '.bronze.' ~ entity] if execute else {}) }}
{%- endmacro %}


{% macro bronze_meta(entity) -%}
    {{ return(bronze_source(entity).get('config', {}).get('meta', {})) }}
{%- endmacro %}
