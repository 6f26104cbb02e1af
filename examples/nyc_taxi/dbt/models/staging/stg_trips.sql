-- Trips have no key, so only rows that are equal in every column are duplicates.
with trips as (
    {{ typed_trips('yellow', 'tpep', ['airport_fee']) }}
    union distinct
    {{ typed_trips('green', 'lpep', ['ehail_fee', 'trip_type']) }}
)

select
    trips.*,
    payment_types.payment_type,
    substr(cast(trips.picked_up_at as string), 1, 7) != trips.file_month as is_outside_month
from trips
left join {{ ref('payment_types') }} as payment_types
    on trips.payment_type_id = payment_types.payment_type_id
