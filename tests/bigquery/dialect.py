"""What was sent to the emulator, and what zetasql makes of it."""

import json
import subprocess
from pathlib import Path

from tests.services.bigquery import BigQuery

_ANALYSER = Path(__file__).parents[1] / "services" / "zetasql_analyser.py"


def statements_run(client):
    """Each distinct statement of the project's jobs, oldest first, with its parameters' types."""
    jobs = sorted(client.list_jobs(), key=lambda job: job.created)
    return {job.query: {one.name: _type(one) for one in job.query_parameters} for job in jobs}


def _type(parameter):
    return getattr(parameter, "type_", None) or f"ARRAY<{parameter.array_type}>"


def column_types(client):
    """By `dataset.table`."""
    return {
        f"{table.dataset_id}.{table.table_id}": {
            column.name: column.field_type for column in client.get_table(table).schema
        }
        for dataset in client.list_datasets()
        for table in client.list_tables(dataset)
    }


def analyse(tables, statements):
    """For each statement, `{"error": ...}` or `{"columns": ...}`."""
    given = [{"sql": sql, "parameters": types} for sql, types in statements.items()]
    done = subprocess.run(
        [BigQuery.provision(), "-P", _ANALYSER],
        input=json.dumps({"tables": tables, "statements": given}),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return dict(zip(statements, json.loads(done.stdout), strict=True))
