select
    meeting_key,
    hard as hard_compound,
    medium as medium_compound,
    soft as soft_compound
from {{ ref('tyre_allocations') }}
