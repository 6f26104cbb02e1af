"""Whether two warehouses hold the same silver and gold."""

import math
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

_MODELS = Path(__file__).parents[2] / "dbt" / "models"


def modelled_tables():
    return sorted(
        f"{layer}.{model.stem}"
        for layer in ("silver", "gold")
        for model in (_MODELS / layer).glob("*.sql")
    )


def read_tables(warehouse, names=None):
    """Arrow tables by name: all of silver and gold, unless some are named. Blocks."""
    tables = {}
    for name in names or modelled_tables():
        with warehouse.query(f"select * from {name}") as reader:
            tables[name] = reader.read_all()
    return tables


def differences(left, right, ignoring=()):
    """A line for each way in which two results of `read_tables` differ, row order aside.

    Floats may differ in their last bits. Columns named in `ignoring` are left out.
    """
    found = [f"{name}: on one side only" for name in sorted(left.keys() ^ right.keys())]
    for name in sorted(left.keys() & right.keys()):
        pair = (_normalised(side[name], ignoring) for side in (left, right))
        found += [f"{name}: {difference}" for difference in _table_differences(*pair)]
    return found


def _normalised(table, ignoring):
    """With the widest type of each kind, and in an order that floats decide last."""
    table = table.select([name for name in table.column_names if name not in ignoring])
    table = table.cast(pa.schema({field.name: _widest(field.type) for field in table.schema}))
    fields = sorted(table.schema, key=lambda field: pa.types.is_floating(field.type))
    return table.sort_by([(field.name, "ascending") for field in fields])


def _widest(type_):
    if pa.types.is_timestamp(type_) and type_.tz:
        return pa.timestamp("us", "UTC")
    return pa.int64() if pa.types.is_integer(type_) else type_


def _table_differences(left, right):
    if left.column_names != right.column_names:
        yield f"columns {left.column_names} and {right.column_names}"
    elif len(left) != len(right):
        yield f"{len(left)} rows and {len(right)}"
    else:
        for name in left.column_names:
            if left[name].type != right[name].type:
                yield f"{name} is {left[name].type} and {right[name].type}"
            elif rows := _unequal_rows(left[name], right[name]):
                one, other = left[name][rows[0]], right[name][rows[0]]
                row = left.slice(rows[0], 1).select(range(min(4, left.num_columns))).to_pylist()[0]
                yield f"{name} differs in {len(rows)} rows, such as {one} and {other} at {row}"


def _unequal_rows(left, right):
    same = pc.coalesce(pc.equal(left, right), pc.and_(left.is_null(), right.is_null()))
    rows = pc.indices_nonzero(pc.invert(same).combine_chunks()).to_pylist()
    return [row for row in rows if not _close(left[row].as_py(), right[row].as_py())]


def _close(one, other):
    are_floats = isinstance(one, float) and isinstance(other, float)
    return are_floats and math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-9)
