select * from {{ ref('stg_track_status') }}
where {{ in_scope('session_key') }}
