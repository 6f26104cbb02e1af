select
    session_key,
    driver_number,
    date as changed_at,
    {{ within('position', 1, 999) }} as position
from ({{ session_rows('positions') }}) as positions
where driver_number is not null and date is not null
