"""The items that a row has by itself: those of `items`, `categories` and `flags`."""

from dataclasses import dataclass

from pyspark.sql import types as T

from intertx_spark.errors import IntertxError
from intertx_spark.items.normal_form import BLANKS
from intertx_spark.options import Options
from intertx_spark.readers.types.numerals import is_missing
from intertx_spark.sql.expressions import any_of, item_text, literal, quoted

_TRUE, _FALSE = "('true', '1', '1.0', '1,0', 'yes', 'y', 't')", "('false', '0', '0.0', '0,0', 'no', 'n', 'f')"
_BETWEEN_FLAGS = literal("\x1f")


@dataclass(frozen=True)
class RowItems:
    options: Options
    kinds: dict[str, T.DataType]

    def _scalar(self, option: str, column: str, kind: T.DataType) -> T.DataType:
        if isinstance(kind, T.ArrayType | T.MapType | T.StructType | T.BinaryType):
            raise IntertxError(
                f"{option} column {column!r} is of type {self.kinds[column].simpleString()}. It must hold text or "
                f"numbers{', one in a row or an array of them' * (option == 'items')}: make such a column with derive."
            )
        return kind

    @property
    def item_type(self) -> T.DataType:
        kind = T.StringType() if self.options.makes_items else self.kinds[self.options.items[0]]
        kind = kind.elementType if isinstance(kind, T.ArrayType) else kind
        return kind if isinstance(kind, T.IntegralType) else T.StringType()

    def _text(self, option: str, column: str) -> str:
        """Trimmed here, as its ends will lie inside an item. The rest of the normal form comes with the item's."""
        text = item_text(quoted(column), self._scalar(option, column, self.kinds[column]))
        return f"nullif(btrim({text}, {literal(BLANKS)}), '')"

    @property
    def by(self) -> str:
        return self._text("by", self.options.by) if self.options.by else "''"

    def prefixed(self, *parts: str) -> str:
        return f"concat({', '.join([self.by, literal('.'), *parts] if self.options.by else parts)})"

    def own(self) -> str:
        """The `items` column: one item, or an array."""
        column, item = self.options.items[0], self.item_type.simpleString()
        kind = self.kinds[column]
        element = self._scalar("items", column, kind.elementType if isinstance(kind, T.ArrayType) else kind)
        if not isinstance(element, T.FloatType | T.DoubleType):
            return f"cast({quoted(column)} as {item if kind == element else f'array<{item}>'})"
        if kind == element:
            return item_text(quoted(column), kind)
        return f"transform({quoted(column)}, x -> {item_text('x', element)})"

    def _flag(self, column: str) -> tuple[str, str]:
        """When a flag is set, and when its value is neither true, false nor missing."""
        kind, name = self._scalar("flags", column, self.kinds[column]), quoted(column)
        if isinstance(kind, T.BooleanType):
            return name, "false"
        if isinstance(kind, T.NumericType):
            return f"{name} = 1", f"double({name}) not in (0D, 1D, double('nan'))"
        text = f"trim(string({name}))"
        return (
            f"lower({text}) in {_TRUE}",
            f"lower({text}) not in {_TRUE[:-1]}, {_FALSE[1:]} and not {is_missing(text)}",
        )

    def faults(self) -> dict[str, str]:
        """By column, when a row's value makes no item though it should."""
        faults = {column: self._flag(column)[1] for column in self.options.flags}
        return faults | ({self.options.by: f"{self.by} is null"} if self.options.by else {})

    def faulty(self) -> list[str]:
        return [any_of(list(faults.values()))] if (faults := self.faults()) else []

    def arrays(self) -> list[str]:
        """SQL for arrays of text, none of them null, that together hold the row's items."""
        options, arrays = self.options, []
        if options.items:
            listed = isinstance(self.kinds[options.items[0]], T.ArrayType)
            arrays.append(f"coalesce({self.own()}, array())" if listed else f"array({self.own()})")
        if options.categories:
            values = (self.prefixed(literal(f"{name}="), self._text("categories", name)) for name in options.categories)
            arrays.append(f"array({', '.join(values)})")
        if options.flags:
            # Most flags are off, and joining them drops their nulls before they travel.
            names = (f"if({self._flag(name)[0]}, {self.prefixed(literal(name))}, null)" for name in options.flags)
            arrays.append(f"split(concat_ws({_BETWEEN_FLAGS}, {', '.join(names)}), {_BETWEEN_FLAGS})")
        return arrays
