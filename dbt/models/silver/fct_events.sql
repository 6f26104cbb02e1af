select * from {{ ref('stg_events') }}
where {{ in_scope('session_key') }}
