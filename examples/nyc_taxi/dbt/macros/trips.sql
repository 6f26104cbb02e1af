{#- One taxi type's current trips, under the names that both types share. -#}
{% macro typed_trips(taxi_type, time_prefix, own_columns) %}
    {%- set wall_clock = 'datetime' if target.type == 'bigquery' else 'timestamp' %}
    select
        _partition as file_month,
        '{{ taxi_type }}' as taxi_type,
        vendorid as vendor_id,
        cast({{ time_prefix }}_pickup_datetime as {{ wall_clock }}) as picked_up_at,
        cast({{ time_prefix }}_dropoff_datetime as {{ wall_clock }}) as dropped_off_at,
        pulocationid as pickup_zone_id,
        dolocationid as dropoff_zone_id,
        passenger_count,
        trip_distance as distance_miles,
        ratecodeid as rate_code_id,
        store_and_fwd_flag,
        payment_type as payment_type_id,
        fare_amount as fare_usd,
        extra as extra_usd,
        mta_tax as mta_tax_usd,
        tip_amount as tip_usd,
        tolls_amount as tolls_usd,
        improvement_surcharge as improvement_surcharge_usd,
        congestion_surcharge as congestion_surcharge_usd,
        cbd_congestion_fee as congestion_fee_usd,
        total_amount as total_usd,
        {%- for column, name in [
            ('airport_fee', 'airport_fee_usd'), ('ehail_fee', 'ehail_fee_usd'), ('trip_type', 'trip_type_id')
        ] %}
        {{ column if column in own_columns else 'null' }} as {{ name }},
        {%- endfor %}
        _extra as other_columns
    from ({{ current_rows(taxi_type ~ '_trips') }}) as trips
    where {{ in_scope('_partition') }}
{% endmacro %}


{% test not_negative(model, column_name) %}
    select * from {{ model }} where {{ column_name }} < 0
{% endtest %}
