"""Whether this account may load, found out by questions and dry runs that change nothing."""

from google.api_core.exceptions import NotFound

from loaders.warehouse.bigquery.errors import translated
from loaders.warehouse.bigquery.ledger import EVENTS
from loaders.warehouse.bigquery.sql import PATIENCE, Sql
from loaders.warehouse.bigquery.tables import Tables
from schemas.errors import F1StreamError

_NEEDED = ["bigquery.tables.getData", "bigquery.tables.updateData"]


def check_access(sql: Sql, tables: Tables) -> None:
    """Blocks. Raises, saying how to mend it, if a load would be refused."""
    project = sql.project
    with translated():
        if not tables.has_dataset():
            sql.kind_of(f"CREATE SCHEMA IF NOT EXISTS `{project.dataset('bronze')}`")
            return
        try:
            answer = sql.client.test_iam_permissions(project.table(EVENTS), _NEEDED, **PATIENCE)
        except NotFound:
            sql.kind_of(f"CREATE TABLE IF NOT EXISTS {project.quoted(EVENTS)} (event STRING)")
            return
    if lacking := [name for name in _NEEDED if name not in answer.get("permissions", [])]:
        raise F1StreamError(
            f"The account lacks {' and '.join(lacking)} on {project.dataset('bronze')}. "
            "Grant it roles/bigquery.dataEditor."
        )
    sql.kind_of("SELECT 1")  # needs leave to run jobs
