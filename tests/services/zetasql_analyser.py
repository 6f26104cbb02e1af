"""Analyses SQL with zetasql, the front end of BigQuery's dialect. It refuses what BigQuery does.

A script for the emulator's own Python. It reads JSON with `tables` (name to column types) and
`statements` (each `sql` and its `parameters`' types), and prints an `error` or the `columns` of
each statement.
"""

import json
import re
import sys

from zetasql import types
from zetasql.api import Analyzer, CatalogBuilder, TableBuilder

_KINDS = {
    "INTEGER": types.TypeKind.TYPE_INT64,
    "FLOAT": types.TypeKind.TYPE_DOUBLE,
    "BOOLEAN": types.TypeKind.TYPE_BOOL,
    "STRING": types.TypeKind.TYPE_STRING,
    "TIMESTAMP": types.TypeKind.TYPE_TIMESTAMP,
    "DATE": types.TypeKind.TYPE_DATE,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}
_PROJECT = re.compile(r"`[\w-]+`?\.`?(\w+)`?\.`?(\w+)`")
_UNQUOTED = re.compile(r"(?<= )\w+\.\w+")


def language():
    options = types.LanguageOptions.maximum_features()
    options.product_mode = types.ProductMode.PRODUCT_EXTERNAL
    options.reserved_keywords = ["QUALIFY"]
    options.supported_statement_kinds = []  # all of them
    return options


def catalogue(tables, sql):
    """Only the tables that `sql` names, as the catalogue is sent along with each statement."""
    builder = CatalogBuilder("bigquery").with_builtin_functions(
        types.ZetaSQLBuiltinFunctionOptions(language_options=language())
    )
    for name in (name for name in tables if f"`{name}`" in sql):
        table = TableBuilder(name)
        for column, type_ in tables[name].items():
            table.add_column(column, _KINDS[type_])
        builder.add_table(table.build())
    return builder.build()


def analyse(tables, sql, parameters):
    sql = _PROJECT.sub(r"`\1.\2`", sql)
    sql = _UNQUOTED.sub(lambda name: f"`{name[0]}`" if name[0] in tables else name[0], sql)
    for name, type_ in parameters.items():
        sql = re.sub(rf"@{name}\b", f"CAST(NULL AS {type_})", sql)
    analyser = Analyzer(types.AnalyzerOptions(language_options=language()), catalogue(tables, sql))
    try:
        statement = analyser.analyze_statement(sql)
    except Exception as error:  # it has no base class of its own
        return {"error": str(error)}
    kinds = {
        output.name: output.column.type.type_kind
        for output in getattr(statement, "output_column_list", [])
    }
    return {"columns": {name: _NAMES.get(kind, str(kind)) for name, kind in kinds.items()}}


if __name__ == "__main__":
    given = json.load(sys.stdin)
    json.dump([analyse(given["tables"], **one) for one in given["statements"]], sys.stdout)
