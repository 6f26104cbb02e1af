{#-
A table whose partitions in scope are replaced in one atomic step, also by no rows at all.

dbt's incremental strategies take the partitions to replace from the new rows, so they would keep
a partition whose rows have all been withdrawn. Name the column in `meta.partition_column`, and
filter the model's inputs with `in_scope` so that it reads no more than it replaces.

A heavy model can name its bronze entity in `meta.partitions_of`. DuckDB then works through that
entity's partitions one at a time, so that memory does not grow with their number.
-#}
{% materialization by_partition, default %}
    {%- set column = config.meta_get('partition_column') -%}
    {%- if not column -%}
        {{ exceptions.raise_compiler_error(model.name ~ ' needs a meta.partition_column.') }}
    {%- endif -%}
    {%- set existing = load_cached_relation(this) -%}
    {%- set table = this.incorporate(type='table') -%}
    {%- set new_rows -%}
        select * from (
            {{ compiled_code }}
        ) as built
        where {{ in_scope(column) }}
    {%- endset -%}

    {{ run_hooks(pre_hooks) }}
    {%- if build_scope() is none -%}
        {%- if existing and not can_replace(existing) -%}
            {%- do adapter.drop_relation(existing) -%}
        {%- endif -%}
        {%- call statement('main') %}{{ replace_table(table, new_rows) }}{% endcall -%}
        {%- do persist_docs(table, model) -%}
    {%- else -%}
        {%- call statement('main') %}{{ replace_partitions(table, column, new_rows) }}{% endcall -%}
    {%- endif -%}
    {{ run_hooks(post_hooks) }}
    {%- do apply_grants(table, config.get('grants'), should_revoke(existing, false)) -%}
    {%- do adapter.commit() -%}
    {{ return({'relations': [table]}) }}
{% endmaterialization %}


{#- On BigQuery, so that a build reads and rewrites only the blocks of its own partitions. -#}
{% macro clustering() -%}
    {{ return(config.get('cluster_by') or config.meta_get('partition_column')) }}
{%- endmacro %}


{% macro can_replace(existing) -%}
    {%- if target.type == 'bigquery' and existing.is_table -%}
        {%- set partition_by = adapter.parse_partition_by(config.get('partition_by')) -%}
        {{ return(adapter.is_replaceable(existing, partition_by, clustering())) }}
    {%- endif -%}
    {{ return(existing.is_table) }}
{%- endmacro %}


{% macro replace_table(table, new_rows) -%}
    {%- if target.type == 'bigquery' -%}
        create or replace table {{ table }}
        {{ partition_by(adapter.parse_partition_by(config.get('partition_by'))) }}
        {{ cluster_by(clustering()) }}
        {{ bigquery_table_options(config, model, false) }}
        as ({{ new_rows }})
    {%- elif config.meta_get('partitions_of') -%}
        create or replace table {{ table }} as select * from ({{ new_rows }}) where false;
        {{ insert_rows(table, new_rows) }}
    {%- else -%}
        create or replace table {{ table }} as {{ new_rows }}
    {%- endif -%}
{%- endmacro %}


{% macro replace_partitions(table, column, new_rows) -%}
    {%- if target.type == 'bigquery' -%}
        merge into {{ table }} as old_rows
        using ({{ new_rows }}) as new_rows
        on false
        when not matched by source and {{ in_scope('old_rows.' ~ column) }} then delete
        when not matched then insert row
    {%- else -%}
        delete from {{ table }} where {{ in_scope(column) }};
        {{ insert_rows(table, new_rows) }}
    {%- endif -%}
{%- endmacro %}


{% macro insert_rows(table, new_rows) -%}
    {%- set entity = config.meta_get('partitions_of') -%}
    {%- if not entity -%}
        {{ return('insert into ' ~ table ~ ' by name ' ~ new_rows) }}
    {%- endif -%}
    {%- set scope = build_scope() -%}
    {%- set loaded = run_query(
        'select distinct partition_key from ' ~ source('bronze', 'load_audit')
        ~ ' where row_count > 0 and entity = ' ~ text_literal(entity) ~ ' order by 1'
    ).columns[0] | map('string') -%}
    {%- for key in loaded if scope is none or key in scope | map('string') %}
        insert into {{ table }} by name {{ new_rows }}
        and {{ config.meta_get('partition_column') }} = {{ text_literal(key) }};
    {%- endfor -%}
{%- endmacro %}
