with messages as (
    select
        *,
        upper(trim(message)) as wording
    from ({{ session_rows('race_control') }}) as current_messages
    where date is not null
)

select
    session_key,
    date as sent_at,
    {{ lap_count('lap_number') }} as lap_number,
    coalesce({{ captured_integer('wording', 'CAR ([0-9]{1,3})') }}, driver_number) as driver_number,
    category,
    flag,
    scope,
    sector as track_sector,
    {{ within('qualifying_phase', 1, 3) }} as qualifying_phase,
    wording as message,
    -- Patterns are anchored: CHEQUERED FLAG holds RED FLAG, and stewards quote other messages.
    case
        when {{ matches('wording', '^(?:VIRTUAL SAFETY CAR|VSC) DEPLOYED') }} then 'vsc'
        when {{ matches('wording', '^(?:VIRTUAL SAFETY CAR|VSC) ENDING') }} then 'vsc_ending'
        when {{ matches('wording', '^(?:SAFETY CAR|SC) DEPLOYED') }} then 'safety_car'
        when {{ matches('wording', '^(?:SAFETY CAR|SC) IN THIS LAP') }} then 'safety_car_ending'
        when {{ matches('wording', '^(?:SAFETY CAR|SC) .*THROUGH (?:THE )?PIT ?LANE') }}
            then 'via_pit_lane'
        when {{ matches('wording', '^(?:SAFETY CAR|SC) .*START/FINISH STRAIGHT') }}
            then 'via_straight'
        when {{ matches('wording', '^(?:SAFETY CAR WILL ENTER PITS|(?:STANDING|ROLLING) START)') }}
            then 'restart_called'
        when flag = 'CHEQUERED' or wording in ('CHEQUERED FLAG', 'SESSION FINISHED')
            then 'finished'
        when {{ matches('wording', 'WILL NOT (?:BE )?(?:RESUME|RESTART)') }} then 'finished'
        when flag = 'RED' or {{ matches('wording', '^(?:RED FLAG(?: -|$)|SESSION ABORTED$)') }}
            then 'red_flag'
        when wording in ('SESSION STARTED', 'SESSION RESUMED') then 'started'
        when {{ matches('wording', 'RESUMED? AT [0-9]{1,2}:[0-9]{2}') }} then 'resumption_announced'
        when wording like 'GREEN LIGHT%' then 'green_light'
        when wording = 'TRACK CLEAR' or (flag = 'CLEAR' and scope = 'Track') then 'track_clear'
        when wording = 'DRS ENABLED' then 'drs_enabled'
        when flag in ('YELLOW', 'DOUBLE YELLOW') and sector is not null then 'sector_yellow'
        when flag in ('CLEAR', 'GREEN') and sector is not null then 'sector_clear'
        when category = 'SafetyCar' and coalesce(wording, '') not like '%OVERTAKE%' then 'unknown'
    end as signal
from messages
