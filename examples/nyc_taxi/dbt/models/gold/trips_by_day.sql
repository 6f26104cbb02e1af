{%- set except = 'except' if target.type == 'bigquery' else 'exclude' -%}

-- A trip dated outside its month can be in that other month's file too, and counts once.
with stray_times as (
    select distinct picked_up_at as stray_at
    from {{ ref('stg_trips') }}
    where is_outside_month
),

marked as (
    select
        staged.* {{ except }} (file_month, is_outside_month),
        stray_times.stray_at is not null as may_be_repeated
    from {{ ref('stg_trips') }} as staged
    left join stray_times on staged.picked_up_at = stray_times.stray_at
),

trips as (
    select * from marked
    where not may_be_repeated
    union all
    select distinct * from marked
    where may_be_repeated
)

select
    cast(picked_up_at as date) as pickup_date,
    taxi_type,
    payment_type_id,
    payment_type,
    count(*) as trip_count,
    {{ exact_sum('total_usd') }} as revenue_usd
from trips
{%- if not var('include_negative_totals') %}
    where coalesce(total_usd, 0) >= 0
{%- endif %}
group by pickup_date, taxi_type, payment_type_id, payment_type
