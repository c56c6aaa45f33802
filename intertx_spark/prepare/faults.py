"""Explains faulty rows. Loading only notes that there are some, so that clean input is read just once."""

from pyspark.sql import functions as F

from intertx_spark.errors import IntertxError, counted, where_advice
from intertx_spark.prepare.rows import PreparedInput
from intertx_spark.sql.expressions import is_value, quoted


def explain_fault(prepared: PreparedInput) -> IntertxError:
    """Reads the input again, to name the column, a value and the number of such rows."""
    if error := prepared.table.explain_fault():
        return error
    options, keys, frame = prepared.options, prepared.keys(), prepared.frame
    roles = dict.fromkeys(options.series, "series") | dict.fromkeys(options.space, "space")
    roles |= {column: role for role in ("time", "basket") if (column := getattr(options, role))}
    for column in [*options.dimensions, *prepared.naming_columns]:
        valid = is_value(column, prepared.kind(column))
        if rows := frame.where(f"not coalesce({valid}, false)").count():
            if column in options.derive and 2 * rows > frame.count():
                return IntertxError(
                    f"{roles[column]} column {column!r} is null, NaN or infinite in {counted(rows, 'row')}, which is "
                    f"most of them. Check that its expression, {options.derive[column]}, fits the values. If it does, "
                    f"drop those rows with {where_advice(options.where, valid)}."
                )
            return IntertxError(
                f"{roles[column]} column {column!r} is null, NaN or infinite in {counted(rows, 'row')}. "
                f"Fill them in, or drop them with {where_advice(options.where, valid)}."
            )
    positions = [sql for key, sql in keys.items() if key.startswith(("time", "step", "space"))]
    for column, position in zip(options.dimensions, positions, strict=True):
        if rows := frame.where(f"{position} is null").count():
            return IntertxError(
                f"Column {column!r} lies over 2^61 steps from zero in {counted(rows, 'row')}. Use larger steps."
            )
    if options.weight:
        valid = f"{quoted(options.weight)} >= 0 and {is_value(options.weight, prepared.kind(options.weight))}"
        if rows := frame.where(f"not coalesce({valid}, false)").count():
            return IntertxError(
                f"weight column {options.weight!r} is null, negative or not finite in {counted(rows, 'row')}. "
                f"Fill them in, or drop them with {where_advice(options.where, valid)}."
            )
    faults = prepared.row_items.faults()
    cells = ", ".join(
        f"if({fault}, struct({at} as at, string({quoted(column)}) as value), null)"
        for at, (column, fault) in enumerate(faults.items())
    )
    found = frame.selectExpr(f"inline(array({cells}))").where("at is not null")
    at, rows, value = min(found.groupBy("at").agg(F.count("at"), F.min("value")).collect())
    column = list(faults)[at]
    if column == options.by:
        kind = prepared.kind(column)
        valid = f'trim({quoted(column)}) != ""' if kind.typeName() == "string" else is_value(column, kind)
        return IntertxError(
            f"by column {column!r} is null or blank in {counted(rows, 'row')}. "
            f"Fill them in, or drop them with {where_advice(options.where, valid)}."
        )
    return IntertxError(
        f"flags column {column!r} has {value!r} ({counted(rows, 'such row')} in all), which is neither true nor false, "
        f"nor a number. Move the column to categories, or, if that means no value, add {value!r} to missing."
    )
