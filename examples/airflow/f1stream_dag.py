"""Each Monday: fetch the season's new sessions, load them, then build."""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

# Airflow runs each task in a temporary folder, where the default home would vanish with it.
F1STREAM = 'F1STREAM_HOME="${F1STREAM_HOME:?set an absolute path}" "${F1STREAM_PROGRAM:-f1stream}"'
# The in-process bus loads as it fetches, so there `replay` only loads what a crash left behind.
LOAD = """
if [[ "$F1STREAM_BUS" == kafka://* ]]; then
    {0} sink archive --until-idle && {0} sink warehouse --until-idle
else
    {0} replay --no-build --year "$SEASON"
fi
"""

with DAG(
    "f1stream",
    schedule="0 6 * * 1",
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
    default_args={
        "retries": 3,  # every command is safe to repeat
        "retry_delay": timedelta(minutes=10),
        "env": {"SEASON": "{{ dag_run.conf.get('year') or dag_run.run_after.year }}"},
        "append_env": True,
    },
):
    ingest = BashOperator(
        task_id="ingest", bash_command=f'{F1STREAM} backfill --no-build --year "$SEASON"'
    )
    load = BashOperator(task_id="load", bash_command=LOAD.format(F1STREAM))
    dbt = BashOperator(task_id="dbt", bash_command=f"{F1STREAM} build")
    ingest >> load >> dbt
