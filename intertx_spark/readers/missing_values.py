"""The option `missing`: values that mean null in the columns that make items."""

from collections.abc import Collection
from dataclasses import replace
from decimal import Decimal

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from intertx_spark.options import Options
from intertx_spark.readers.raw import RawInput
from intertx_spark.sql.expressions import literal, quoted
from intertx_spark.sql.regexes import fits

_NUMBER = r"[-+]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][-+]?[0-9]{1,3})?|[-+]?(?i:inf|infinity)"


def _item_columns(options: Options) -> set[str]:
    return {*options.items, *options.categories, *options.flags, *options.bins, *options.changes}


def _texts(options: Options) -> list[str]:
    return [value.strip() for value in options.missing]


def _is_missing(value: str, kind: T.DataType, texts: list[str]) -> str | None:
    """SQL, or None if no value of this type can be missing. Numbers are compared by value, and the rest as text."""
    numbers = [text for text in texts if fits(_NUMBER, text)]
    if isinstance(kind, T.IntegralType):
        whole = [number for number in map(Decimal, numbers) if abs(number) <= 2**63 and number == int(number)]
        listed = [str(int(number)) for number in whole]
    elif isinstance(kind, T.NumericType):
        # 999.9 in 32 bits is not 999.9 in 64.
        width = "float" if isinstance(kind, T.FloatType) else "double"
        value, listed = f"{width}({value})", [f"{width}('{float(number)}')" for number in numbers]
    elif isinstance(kind, T.StringType | T.BooleanType | T.DateType):
        value, listed = f"trim(string({value}))", list(map(literal, texts))
    else:
        return None
    return f"{value} IN ({', '.join(listed)})" if listed else None


def without_missing(frame: DataFrame, options: Options, among: Collection[str]) -> DataFrame:
    """Nulls the missing values in those of the columns `among` that make items. An array loses them."""
    if not options.missing:
        return frame
    names, texts, changed = _item_columns(options).intersection(among), _texts(options), {}
    for field in (field for field in frame.schema if field.name in names):
        column, kind = quoted(field.name), field.dataType
        if isinstance(kind, T.ArrayType):
            if test := _is_missing("x", kind.elementType, texts):
                changed[field.name] = F.expr(f"filter({column}, x -> ({test}) IS NOT TRUE)")
        elif test := _is_missing(column, kind, texts):
            changed[field.name] = F.expr(f"IF({test}, NULL, {column})")
    return frame.withColumns(changed) if changed else frame


def raw_without_missing(raw: RawInput, options: Options) -> RawInput:
    """For use before types are chosen, so that `?` does not count against a column of numbers."""
    if not options.missing:
        return raw
    names, texts = _item_columns(options), _texts(options)
    sample = {
        name: {value for value in values if name not in names or value.strip() not in texts}
        for name, values in raw.sample.items()
    }
    return replace(raw, frame=without_missing(raw.frame, options, raw.columns), sample=sample)
