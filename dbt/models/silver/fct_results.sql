select * from {{ ref('stg_results') }}
where {{ in_scope('session_key') }}
