"""Runs local-bigquery, mended where it differs from BigQuery in ways that stop dbt or the loader.

A script for the emulator's own Python. It takes the emulator's arguments.
"""

import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import grpc
from local_bigquery import cli
from local_bigquery.grpc import write
from local_bigquery.jobs import query

_stream_locks = defaultdict(threading.Lock)


def around(module, name):
    """Replaces `module.name` by the decorated function, which gets the original first."""

    def replace(wrapper):
        original = getattr(module, name)
        setattr(module, name, lambda *args, **options: wrapper(original, *args, **options))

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


@around(query, "execute")
def name_the_created_table_as_destination(execute, *args, **options):
    statistics, children, destination = execute(*args, **options)
    if statistics.statementType == "CREATE_TABLE_AS_SELECT":
        destination = destination or statistics.ddlTargetTable
    return statistics, children, destination


if __name__ == "__main__":
    cli.main()
