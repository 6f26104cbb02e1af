select
    session_key,
    driver_number,
    date as sent_at,
    recording_url
from ({{ session_rows('team_radio') }}) as clips
