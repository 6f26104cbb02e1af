{{ config(materialized='by_partition', meta={'partition_column': 'site'}) }}

select
    site,
    {{ sum_integers('value * factor') }} + {{ var('offset') }} as total,
    '{{ invocation_id }}' as built_by
from {{ ref('current') }}
cross join {{ ref('factors') }}
group by site
