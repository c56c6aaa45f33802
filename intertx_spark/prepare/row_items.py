"""The items that a row has by itself: those of `items`, `categories` and `flags`."""

from dataclasses import dataclass

from pyspark.sql import types as T

from intertx_spark.errors import IntertxError
from intertx_spark.items.normal_form import BLANKS
from intertx_spark.options import Options
from intertx_spark.prepare.cell_lists import split_cell
from intertx_spark.readers.types.numerals import is_missing
from intertx_spark.sql.expressions import any_of, literal, quoted
from intertx_spark.sql.times import item_text

_TRUE, _FALSE = "('true', '1', '1.0', '1,0', 'yes', 'y', 't')", "('false', '0', '0.0', '0,0', 'no', 'n', 'f', '?', '')"
_BETWEEN_FLAGS = literal("\x1f")


@dataclass(frozen=True)
class RowItems:
    options: Options
    kinds: dict[str, T.DataType]

    def _scalar(self, option: str, column: str, kind: T.DataType) -> T.DataType:
        if isinstance(kind, T.ArrayType | T.MapType | T.StructType | T.BinaryType):
            arrays = ", one in a row or an array of them" if option == "items" else ""
            raise IntertxError(
                f"{option} column {column!r} is of type {self.kinds[column].simpleString()}. It must hold text or "
                f"numbers{arrays}: make such a column with derive."
            )
        return kind

    def _element(self, column: str) -> T.DataType:
        kind = self.kinds[column]
        return self._scalar("items", column, kind.elementType if isinstance(kind, T.ArrayType) else kind)

    @property
    def item_type(self) -> T.DataType:
        kinds = set() if self.options.makes_items else set(map(self._element, self.options.items)) - {T.NullType()}
        if not kinds or not all(isinstance(kind, T.IntegralType) for kind in kinds):
            return T.StringType()
        return kinds.pop() if len(kinds) == 1 else T.LongType()

    def _text(self, option: str, column: str) -> str:
        """Trimmed here, as its ends will lie inside an item. The rest of the normal form comes with the item's."""
        text = item_text(quoted(column), self._scalar(option, column, self.kinds[column]), self.options.timezone)
        plain = " and ".join(
            f"ascii({end}({text}, 1)) {test}" for end in ("left", "right") for test in ("> 32", "< 127")
        )
        return f"if({plain}, {text}, nullif(btrim({text}, {literal(BLANKS)}), ''))"  # trimming all of those is slow

    @property
    def by(self) -> str:
        return self._text("by", self.options.by) if self.options.by else "''"

    def prefixed(self, *parts: str) -> str:
        return f"concat({', '.join([self.by, literal('.'), *parts] if self.options.by else parts)})"

    def _splits(self, column: str) -> bool:
        return bool(self.options.item_separator) and isinstance(self._element(column), T.StringType)

    def _is_list(self, column: str) -> bool:
        return isinstance(self.kinds[column], T.ArrayType) or self._splits(column)

    def _split(self, cell: str, separator: str) -> str:
        pieces, missing = split_cell(cell, separator), [literal(value.strip()) for value in self.options.missing]
        return f"filter({pieces}, piece -> trim(piece) not in ({', '.join(missing)}))" if missing else pieces

    def _cell(self, column: str, item: str) -> str:
        """One item of that type, or an array."""
        kind, element, name = self.kinds[column], self._element(column), quoted(column)
        if (separator := self.options.item_separator) and self._splits(column):
            if kind == element:
                return self._split(name, separator)
            return f"flatten(transform(array_compact({name}), cell -> {self._split('cell', separator)}))"
        if not isinstance(element, T.FloatType | T.DoubleType | T.TimestampType):
            return f"cast({name} as {item if kind == element else f'array<{item}>'})"
        text = item_text(name if kind == element else "x", element, self.options.timezone)
        return text if kind == element else f"transform({name}, x -> {text})"

    def _own_arrays(self) -> list[str]:
        item = self.item_type.simpleString()
        cells = {column: self._cell(column, item) for column in self.options.items}
        single = [cell for column, cell in cells.items() if not self._is_list(column)]
        lists = [f"coalesce({cell}, array())" for column, cell in cells.items() if self._is_list(column)]
        return [*lists, f"array({', '.join(single)})"] if single else lists

    def own(self) -> str:
        """The `items` columns: one item, or an array."""
        if len(self.options.items) > 1:
            return f"concat({', '.join(self._own_arrays())})"
        return self._cell(self.options.items[0], self.item_type.simpleString())

    def _flag(self, column: str) -> tuple[str, str]:
        """When a flag is set, and when its value is no boolean, no number and not missing."""
        kind, name = self._scalar("flags", column, self.kinds[column]), quoted(column)
        if isinstance(kind, T.BooleanType):
            return name, "false"
        if isinstance(kind, T.NumericType):
            return f"nanvl(double({name}), 0D) > 0", "false"
        text = f"trim(string({name}))"
        # The usual words come first, as a cast that fails is slow.
        amount = f"try_cast(replace({text}, ',', '.') as double)"
        return (
            f"lower({text}) not in {_FALSE} and (lower({text}) in {_TRUE} or nanvl({amount}, 0D) > 0)",
            f"lower({text}) not in {_TRUE[:-1]}, {_FALSE[1:]} and not {is_missing(text)} and {amount} is null",
        )

    def faults(self) -> dict[str, str]:
        """By column, when a row's value makes no item though it should."""
        faults = {column: self._flag(column)[1] for column in self.options.flags}
        return faults | ({self.options.by: f"{self.by} is null"} if self.options.by else {})

    def faulty(self) -> list[str]:
        return [any_of(list(faults.values()))] if (faults := self.faults()) else []

    def as_text(self) -> str | None:
        """SQL for all of the row's items, as text: one, or an array. None if it has only readings."""
        options, arrays = self.options, self._own_arrays()
        values = [self.prefixed(literal(f"{name}="), self._text("categories", name)) for name in options.categories]
        if len(values) == 1 and not (arrays or options.flags):
            return values[0]
        if values:
            arrays.append(f"array({', '.join(values)})")
        if options.flags:
            # Most flags are off, and joining them drops their nulls before they travel.
            names = (f"if({self._flag(name)[0]}, {self.prefixed(literal(name))}, null)" for name in options.flags)
            arrays.append(f"split(concat_ws({_BETWEEN_FLAGS}, {', '.join(names)}), {_BETWEEN_FLAGS})")
        return f"concat({', '.join(arrays)})" if arrays else None
