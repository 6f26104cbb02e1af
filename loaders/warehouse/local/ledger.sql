-- Times are microseconds since 1970. Paths are relative to the warehouse folder.

create table audit (
    seq integer primary key autoincrement,
    batch_id text not null unique,
    entity text not null,
    partition_key text not null,
    kind text not null,
    window_from integer,
    window_to integer,
    fetched_at integer not null,
    content_hash text not null,
    row_count integer not null,
    reject_count integer not null,
    archive_key text not null,
    loaded_at integer not null,
    rows_file text,  -- null when it has no good rows, or once it is superseded
    rejects_file text
);
create index audit_by_partition on audit (partition_key);
create index audit_by_file on audit (rows_file);
create index audit_snapshots on audit (entity, partition_key, fetched_at) where kind = 'snapshot';
create index audit_stored on audit (entity, partition_key, fetched_at) where rows_file is not null;

-- Running totals, so that asking what is new costs the same however long the audit grows.
create table tallies (
    entity text not null,
    partition_key text not null,
    batches integer not null,
    row_count integer not null,
    reject_count integer not null,
    changes integer not null,
    primary key (entity, partition_key)
);
create trigger tally_up after insert on audit begin
    insert into tallies values (new.entity, new.partition_key, 1, new.row_count, new.reject_count, 1)
    on conflict do update set
        batches = batches + 1,
        row_count = row_count + new.row_count,
        reject_count = reject_count + new.reject_count,
        changes = changes + 1;
end;
create trigger tally_down after delete on audit begin
    update tallies set
        batches = batches - 1,
        row_count = row_count - old.row_count,
        reject_count = reject_count - old.reject_count,
        changes = changes + 1
    where entity = old.entity and partition_key = old.partition_key;
end;

-- The Parquet files that readers see. Any other file in the folder is not data.
create table files (
    path text primary key,
    relation text not null,
    partition_key text not null,
    shape text not null,
    row_count integer not null,
    sha256 text not null,
    tier integer
);
create index files_by_relation on files (relation, partition_key);

create table retired (
    seq integer primary key autoincrement,
    path text not null,
    retired_at integer not null
);
create index retired_by_time on retired (retired_at);

create table views (relation text primary key, sql text not null);

create table state (name text primary key, value not null);
