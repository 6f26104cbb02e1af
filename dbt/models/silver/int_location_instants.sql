{{ config(meta={'partitions_of': 'locations'}) }}

select session_key, sampled_at, count(*) as row_count
from {{ scoped('stg_locations') }} as locations
where {{ in_scope_days('locations', 'session_key', 'sampled_at') }}
group by session_key, sampled_at
