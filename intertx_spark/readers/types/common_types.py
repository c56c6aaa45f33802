"""One type for a column that files store in several."""

from collections.abc import Collection

from pyspark.sql import types as T

from intertx_spark.sql.expressions import literal

_FLOATING = T.FloatType | T.DoubleType
_TIMES = (T.TimestampType(), T.TimestampNTZType(), T.DateType())  # each can hold the values of the later ones
_DIGITS = 38


def common_type(kinds: Collection[T.DataType]) -> T.DataType | None:
    """None if no type holds the values of all."""
    found = {kind.simpleString(): kind for kind in kinds if not isinstance(kind, T.NullType)}.values()
    if len(found) <= 1:
        return next(iter(found), T.NullType())
    if all(isinstance(kind, T.ArrayType) for kind in found):
        element = common_type([kind.elementType for kind in found if isinstance(kind, T.ArrayType)])
        return None if element is None else T.ArrayType(element)
    if all(kind in _TIMES for kind in found):
        return min(found, key=_TIMES.index)
    if not all(isinstance(kind, T.NumericType) for kind in found):
        return None
    if any(isinstance(kind, _FLOATING) for kind in found):
        return T.DoubleType()
    if all(isinstance(kind, T.IntegralType) for kind in found):
        return T.LongType()
    decimals = [kind if isinstance(kind, T.DecimalType) else T.DecimalType(19) for kind in found]
    whole, scale = max(kind.precision - kind.scale for kind in decimals), max(kind.scale for kind in decimals)
    return T.DecimalType(whole + scale, scale) if whole + scale <= _DIGITS else T.DoubleType()


def widened(value: str, kind: T.DataType, common: T.DataType, zone: str) -> str:
    """SQL for the value as the common type. Beside times with a zone, those without one are in `zone`."""
    if kind.simpleString() == common.simpleString():
        return value
    if isinstance(kind, T.NullType):
        return "NULL"
    if isinstance(kind, T.ArrayType) and isinstance(common, T.ArrayType):
        return f"transform({value}, x -> {widened('x', kind.elementType, common.elementType, zone)})"
    if isinstance(common, T.TimestampType):
        return f"CAST(concat(string(CAST({value} AS timestamp_ntz)), {literal(f' {zone}')}) AS timestamp_ltz)"
    # A float is its shortest decimal text.
    return f"CAST({f'string({value})' if isinstance(kind, T.FloatType) else value} AS {common.simpleString()})"


def rounded(value: str, kind: T.DataType, common: T.DataType) -> str | None:
    """SQL for whether `widened` changes the value, as it does ids beyond 2^53. None if it cannot."""
    if isinstance(kind, T.ArrayType) and isinstance(common, T.ArrayType):
        element = rounded("x", kind.elementType, common.elementType)
        return element and f"exists({value}, x -> {element})"
    if isinstance(common, T.DoubleType) and isinstance(kind, T.LongType | T.DecimalType):
        return f"NOT (try_cast(double({value}) AS {kind.simpleString()}) <=> {value})"
    return None
