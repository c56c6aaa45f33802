"""Refuses the reading options that would have no effect on an input of its kind."""

from intertx_spark.errors import IntertxError
from intertx_spark.options import Options
from intertx_spark.readers.formats.csv.layout import setting

_FRAMES = ("Spark DataFrame", "pandas DataFrame", "Arrow frame")
_BASKET_TEXT = ("baskets", "fimi")  # their reader refuses delimiter and columns itself, with advice of its own
_HONOURED_BY = {
    "delimiter": ("csv", *_BASKET_TEXT),
    "columns": ("csv", "xlsx", *_BASKET_TEXT),
    "encoding": ("csv", "json", *_BASKET_TEXT),
}


def _same_encoding(one: str, other: str) -> bool:
    return one.lower().replace("-", "").replace("_", "") == other.lower().replace("-", "").replace("_", "")


def check_honoured(options: Options, kind: str, trained_encoding: str | None) -> None:
    """`kind` is a format, `table` or a kind of frame. A model's encoding comes with it to input of any kind."""
    default = any(_same_encoding(options.encoding, name) for name in ("UTF-8", trained_encoding or "UTF-8"))
    given = {"delimiter": options.delimiter, "columns": options.columns, "encoding": not default}
    unused = [name for name, kinds in _HONOURED_BY.items() if given[name] and kind not in kinds]
    is_stored = kind not in (*_FRAMES, "table")
    if options.format and not is_stored:
        unused.append("format")
    for name in options.reader_options:
        of_a_workbook = name == "sheet" and kind in ("csv", "json", "orc", "parquet", *_BASKET_TEXT)
        if of_a_workbook or (kind in _FRAMES and name != "decimal"):
            unused.append(f"{name!r} in reader_options")
    if unused:
        holder = f"the format {kind}" if is_stored else f"the input, {'an' if kind[0] == 'A' else 'a'} {kind},"
        raise IntertxError(f"{unused[0]} is given, but {holder} cannot honour it. Leave it out.")
    if kind == "csv":
        _check_csv_settings(options)


def _check_csv_settings(options: Options) -> None:
    """The CSV reader sets these itself."""
    if (encoding := setting(options, "encoding", "charset")) and not _same_encoding(encoding, options.encoding):
        raise IntertxError(f"reader_options has the encoding {encoding!r}. Give it as the option encoding instead.")
    if (setting(options, "header") or "").lower() == "false" and not options.columns:
        raise IntertxError(
            "reader_options has header=false, which leaves the columns without names. Name them with columns, or "
            "leave it out and use --format baskets if a line is a basket."
        )
