select
    session_key,
    driver_number,
    date as sampled_at
    {%- for axis in ('x', 'y', 'z') %},
    if(x = 0 and y = 0 and z = 0, null, {{ axis }}) as {{ axis }}
    {%- endfor %}
from ({{ session_rows('locations') }}) as samples
where driver_number is not null and date is not null
