select
    session_key,
    date as overtaken_at,
    overtaking_driver_number,
    overtaken_driver_number,
    position
from ({{ session_rows('overtakes') }}) as overtakes
