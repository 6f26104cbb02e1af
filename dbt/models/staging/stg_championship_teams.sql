select
    session_key,
    team_name,
    position_start as position_before,
    position_current as provisional_position,
    points_start as points_before,
    points_current as provisional_points
from ({{ session_rows('championship_teams') }}) as standings
