with batches as ({{ audited_batches() }}),

covers as ({{ covered_spans('batches') }}),

superseded as ({{ spanning_all_time('covers', 'batch_id') }}),

snapshots as (
    select * from batches
    where kind = 'snapshot'
),

whole_partitions as ({{ spanning_all_time('snapshots', 'entity, partition_key') }}),

rejects as (
    select batch_id, count(distinct row_index) as reject_count
    from {{ source('bronze', 'rejects') }}
    group by batch_id
)

select
    batches.batch_id,
    batches.entity,
    batches.partition_key,
    batches.kind,
    coalesce(rejects.reject_count, 0) as reject_count,
    superseded.batch_id is not null as is_superseded,
    whole_partitions.entity is not null as is_partition_whole
from batches
left join rejects on batches.batch_id = rejects.batch_id
left join superseded on batches.batch_id = superseded.batch_id
left join whole_partitions
    on
        batches.entity = whole_partitions.entity
        and batches.partition_key = whole_partitions.partition_key
