"""MLlib's items are values of any type, compared as they are. `mine` takes integers, and text that it trims.

So every other item is mined as the hexadecimal digits of its value, and decoded in the results.
"""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from intertx_spark.errors import IntertxError, listing
from intertx_spark.sql.expressions import quoted

_JSON = {"timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXXXX", "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS"}


@dataclass(frozen=True)
class ItemCodec:
    kind: T.ArrayType  # of the column of baskets

    @staticmethod
    def of(dataset: DataFrame, column: str) -> "ItemCodec":
        if column not in dataset.columns:
            raise IntertxError(f"itemsCol is {column!r}, but the columns are: {listing(dataset.columns)}.")
        if not isinstance(kind := dataset.schema[column].dataType, T.ArrayType):
            raise IntertxError(
                f"itemsCol {column!r} is of type {kind.simpleString()}, and must hold an array for each basket. "
                "Make one with collect_set or split."
            )
        return ItemCodec(kind)

    @property
    def integers(self) -> bool:
        return isinstance(self.kind.elementType, T.IntegralType)

    def _encoded(self, item: Column) -> Column:
        if isinstance(self.kind.elementType, T.FloatType | T.DoubleType):
            item = item + F.lit(0).cast(self.kind.elementType)  # -0.0 is 0.0
        text = item if isinstance(self.kind.elementType, T.StringType) else F.to_json(F.array(item), _JSON)
        return F.when(item.isNotNull(), F.concat(F.lit("x"), F.hex(text)))  # with the x, empty text is an item too

    def encoded(self, column: str) -> Column:
        """The baskets as `mine` gets them."""
        return F.col(quoted(column)) if self.integers else F.transform(quoted(column), self._encoded)

    def decoded_item(self, code: Column) -> Column:
        element = self.kind.elementType
        if self.integers:
            return code.cast(element)
        text = F.unhex(F.substr(code, F.lit(2))).cast("string")
        if isinstance(element, T.StringType):
            return text.cast(element)
        return F.from_json(text, T.ArrayType(element), _JSON)[0]

    def decoded(self, codes: Column) -> Column:
        """An array of the input's own type. No value is null, and the coalescing tells Spark so."""
        element = self.kind.elementType
        never_null = not self.kind.containsNull and isinstance(element, T.NumericType | T.StringType)
        otherwise = F.lit(0 if never_null else None).cast(element)
        items = F.transform(codes, lambda code: F.coalesce(self.decoded_item(code), otherwise))
        return F.coalesce(items, F.array().cast(T.ArrayType(element, not never_null)))
