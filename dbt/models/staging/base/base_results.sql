select
    session_key,
    driver_number,
    nullif({{ captured_integer('trim(position)') }}, 0) as position,
    {{ lap_count('number_of_laps') }} as laps_completed,
    {{ within('points', -1000, 1000) }} as points,
    dnf as is_marked_dnf,
    dns as is_marked_dns,
    dsq or upper(trim(position)) in ('DQ', 'DSQ') as is_marked_dsq,
    {{ duration_s(captured_number('duration')) }} as duration_s,
    {{ gap_seconds('gap_to_leader') }} as gap_to_leader_s,
    {{ gap_laps('gap_to_leader') }} as laps_behind_leader
    {#- In qualifying, `duration` is a JSON array of three times. #}
    {%- for phase in (1, 2, 3) %},
    {%- set element = '^[[]' ~ '[^,]*,' * (phase - 1) ~ ' ?([0-9]{1,5}(?:[.][0-9]+)?)[],]' %}
    {{ duration_s(captured_number('duration', element)) }} as q{{ phase }}_s
    {%- endfor %}
from ({{ session_rows('session_results') }}) as results
where driver_number is not null
