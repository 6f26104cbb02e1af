with penalties as (
    select distinct
        session_key,
        {{ captured_integer('message', 'PENALTY FOR CAR ([0-9]{1,3})') }} as driver_number,
        sent_at,
        lap_number,
        case
            when {{ matches('message', 'STOP.{1,5}GO PENALTY FOR CAR') }} then 'stop_go_penalty'
            when {{ matches('message', 'DRIVE.THROUGH PENALTY FOR CAR') }}
                then 'drive_through_penalty'
            when message like '%TIME PENALTY FOR CAR%' then 'time_penalty'
            else 'other_penalty'
        end as penalty_type,
        {{ captured_number('message', '([0-9]{1,3}) SECONDS? [^ ]+ PENALTY FOR CAR') }}
            as penalty_s,
        message
    from {{ ref('stg_race_control') }}
    -- The stewards repeat a penalty's words when it has been served.
    where not {{ matches('message', 'PENALTY (?:SERVED|WITHDRAWN|RESCINDED)') }}
)

select * from penalties
where driver_number is not null
