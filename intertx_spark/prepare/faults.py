"""Why some rows have no transaction. The one pass over the input only notes that there are such rows."""

from pyspark.sql import functions as F

from intertx_spark.errors import IntertxError, counted
from intertx_spark.prepare.rows import PreparedInput
from intertx_spark.sql.expressions import is_value, quoted


def explain_fault(prepared: PreparedInput) -> IntertxError:
    """It reads the input again."""
    if error := prepared.table.explain_fault():
        return error
    options, keys, frame = prepared.options, prepared.keys(), prepared.frame
    roles = dict.fromkeys(options.series, "series") | dict.fromkeys(options.space, "space")
    roles |= {column: role for role in ("time", "basket") if (column := getattr(options, role))}
    for column in [*options.dimensions, *prepared.naming_columns]:
        sound = is_value(column, prepared.kind(column))
        if rows := frame.where(f"not coalesce({sound}, false)").count():
            return IntertxError(
                f"{roles[column]} column {column!r} is null, NaN or infinite in {counted(rows, 'row')}. "
                f'Fill them in, or drop them with where="{sound}".'
            )
    positions = [sql for key, sql in keys.items() if key.startswith(("time", "step", "space"))]
    for column, position in zip(options.dimensions, positions, strict=True):
        if rows := frame.where(f"{position} is null").count():
            return IntertxError(
                f"Column {column!r} lies over 2^61 steps from zero in {counted(rows, 'row')}. Use larger steps."
            )
    if options.weight and (rows := frame.where(f"{keys['weight']} is null").count()):
        sound = f"{quoted(options.weight)} >= 0 and {is_value(options.weight, prepared.kind(options.weight))}"
        return IntertxError(
            f"weight column {options.weight!r} is null, negative or not finite in {counted(rows, 'row')}. "
            f'Fill them in, or drop them with where="{sound}".'
        )
    faults = prepared.row_items.faults()
    cells = ", ".join(
        f"if({fault}, struct({at} as at, string({quoted(column)}) as value), null)"
        for at, (column, fault) in enumerate(faults.items())
    )
    found = (
        frame.selectExpr(f"inline(array({cells}))")
        .where("at is not null")
        .groupBy("at")
        .agg(F.count("at"), F.min("value"))
    )
    at, rows, value = min(found.collect())
    column = list(faults)[at]
    if column == options.by:
        return IntertxError(
            f"by column {column!r} is null or blank in {counted(rows, 'row')}. Fill them in, or drop them with where."
        )
    return IntertxError(
        f"flags column {column!r} has {value!r} ({counted(rows, 'such row')} in all), which is neither true nor false, "
        "1 nor 0. Use categories or bins for it."
    )
