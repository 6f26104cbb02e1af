select _partition as site, sensor, value from ({{ current_rows('readings') }}) as readings
