{#-
The current rows of an entity that is partitioned by session.

A row that names another session than its batch, or none, is left out. A build would not know
that it had changed, and it could repeat a key of the other session.
-#}
{% macro session_rows(entity, keep_repeats=false) %}
    select *
    from ({{ current_rows(entity, keep_repeats) }}) as current_rows
    where session_key = {{ try_cast('_partition', 'int64') }}
{% endmacro %}


{#- The current rows of the calendar. An event that moved to another year counts once. -#}
{% macro calendar_rows(entity, key) %}
    select *
    from ({{ current_rows(entity) }}) as current_rows
    where {{ key }} is not null
    qualify row_number() over (partition by {{ key }} order by _partition desc) = 1
{% endmacro %}
