{#-
Audited batches, of one entity or of all. Open window ends become the ends of time, and
`batch_order` ranks the batches of an entity's partition from first fetched to last.
-#}
{% macro audited_batches(entity=none) %}
    select
        batch_id,
        entity,
        partition_key,
        kind,
        coalesce(window_from, {{ start_of_time() }}) as span_from,
        coalesce(window_to, {{ end_of_time() }}) as span_to,
        row_number() over (
            partition by entity, partition_key order by fetched_at, batch_id
        ) as batch_order
    from {{ source('bronze', 'load_audit') }}
    {%- if entity %}
    where entity = '{{ entity }}'
    {%- endif %}
    group by batch_id, entity, partition_key, kind, window_from, window_to, fetched_at
{% endmacro %}


{#-
For each of `batches`, the spans of event time in which a later snapshot replaces its rows.

A span that reaches an end of the batch's window runs on to that end of time. So a row dated
outside its own window, or not dated, goes with the nearest part of the window, and a batch
whose window is all covered has no row left, whether or not housekeeping has deleted it.
-#}
{% macro covered_spans(batches) %}
    select
        earlier.batch_id,
        if(later.span_from <= earlier.span_from, {{ start_of_time() }}, later.span_from)
            as span_from,
        if(later.span_to >= earlier.span_to, {{ end_of_time() }}, later.span_to) as span_to
    from {{ batches }} as earlier
    inner join (
        -- The last snapshot of a window covers all that the others did, and keeps this join small.
        select entity, partition_key, span_from, span_to, max(batch_order) as batch_order
        from {{ batches }}
        where kind = 'snapshot'
        group by entity, partition_key, span_from, span_to
    ) as later
        on
            earlier.entity = later.entity
            and earlier.partition_key = later.partition_key
            and earlier.batch_order < later.batch_order
            and earlier.span_from < later.span_to
            and earlier.span_to > later.span_from
{% endmacro %}


{#- The groups of `spans`, by the columns in `keys`, that together leave no time out. -#}
{% macro spanning_all_time(spans, keys) %}
    select {{ keys }}
    from (
        select
            {{ keys }},
            span_from,
            span_to,
            max(span_to) over (
                partition by {{ keys }} order by span_from, span_to
                rows between unbounded preceding and 1 preceding
            ) as reached
        from {{ spans }}
    ) as ordered
    group by {{ keys }}
    having
        min(span_from <= coalesce(reached, {{ start_of_time() }}))
        and max(span_to) = {{ end_of_time() }}
{% endmacro %}


{% macro start_of_time() %}{{ return(timestamp_literal('0001-01-01 00:00:00')) }}{% endmacro %}

{% macro end_of_time() %}{{ return(timestamp_literal('9999-12-31 23:59:59.999999')) }}{% endmacro %}
