with corners as (
    select
        {{ captured_integer('_partition', '^([0-9]+)-') }} as circuit_key,
        {{ captured_integer('_partition', '-([0-9]+)$') }} as season,
        number as corner_number,
        {{ clean_text('letter') }} as corner_letter,
        angle as label_angle_deg
        {%- for axis in ('x', 'y') %},
        {{ captured_number('trackPosition', '"' ~ axis ~ '": ?(-?[0-9][-+.0-9eE]*)') }}
            as {{ axis }}
        {%- endfor %}
    from ({{ current_rows('circuit_corners') }}) as current_corners
    where number is not null
)

select
    *,
    cast(corner_number as string) || coalesce(corner_letter, '') as corner_name,
    row_number() over (
        partition by circuit_key, season
        order by corner_number, corner_letter nulls first, x nulls last, y nulls last
    ) as corner_order
from corners
