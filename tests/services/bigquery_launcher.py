"""Runs local-bigquery, mended where it differs from BigQuery in ways that stop dbt or the loader.

A script for the emulator's own Python. It takes the emulator's arguments.
"""

import threading
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor

import grpc
from local_bigquery import cli
from local_bigquery.catalog import datasets, tables
from local_bigquery.engine import database
from local_bigquery.grpc import write
from local_bigquery.jobs import query

_stream_locks = defaultdict(threading.Lock)
_creating = threading.RLock()
_catalogue = {}
_results = deque()
_RESULTS_KEPT = 100


def around(module, name):
    """Replaces `module.name` by the decorated function, which gets the original first."""

    def replace(wrapper):
        original = getattr(module, name)
        setattr(module, name, lambda *args, **options: wrapper(original, *args, **options))
        return wrapper

    return replace


@around(grpc, "server")
def with_room_for_many_large_appends(server, _threads):
    limit = ("grpc.max_receive_message_length", 20_000_000)
    return server(ThreadPoolExecutor(max_workers=256), options=[limit])


@around(write, "_append")
def append_under_the_streams_lock(append, stream, rows, offset):
    with _stream_locks[stream.name]:
        return append(stream, rows, offset)


@around(write, "finalize")
def finalize_after_the_append_in_progress(finalize, request):
    with _stream_locks[request.name]:
        return finalize(request)


@around(datasets, "create")
@around(tables, "create")
def create_one_at_a_time(create, *args, **options):
    """So that the loser of a race is told that the table exists."""
    with _creating:
        return create(*args, **options)


@around(query, "execute")
def name_the_created_table_as_destination(execute, *args, **options):
    statistics, children, destination = execute(*args, **options)
    if statistics.statementType == "CREATE_TABLE_AS_SELECT":
        destination = destination or statistics.ddlTargetTable
    return statistics, children, destination


@around(database, "fetch")
def remember_the_catalogue(fetch, sql, parameters=None):
    """Each request would otherwise list every table there is, several times over."""
    if "duckdb_columns()" in sql and "NOT is_nullable" in sql:
        return []  # no column of ours is REQUIRED
    if "duckdb_tables()" not in sql or None in parameters:
        return fetch(sql, parameters)
    known, key = _catalogue, (sql, *parameters)
    if not known.get(key):
        known[key] = fetch(sql, parameters)
    return known[key]


@around(datasets, "forget")
@around(tables, "forget")
def forget_what_is_dropped(forget, *reference):
    global _catalogue
    _catalogue = {}
    return forget(*reference)


@around(query, "execute")
def drop_old_results(execute, *args, **options):
    """It keeps each query's result as a table, and every table slows every request."""
    statistics, children, destination = execute(*args, **options)
    if destination and destination.datasetId == tables.RESULTS:
        _results.append(tables.name(*tables.reference(destination)))
        if len(_results) > _RESULTS_KEPT:
            database.execute(f"DROP TABLE IF EXISTS {_results.popleft()}")
    return statistics, children, destination


if __name__ == "__main__":
    cli.main()
