"""The normal form of an item's text: trimmed, in Unicode NFC, and with no-break spaces as spaces."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

# All that Unicode counts as white space. The last is U+3000.
BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001))))
_RARE_BLANKS = [blank for blank in BLANKS if not blank.isascii()]
_NO_BREAK = str.maketrans("\u00a0\u2007\u202f", "   ")


def normal_text(text: str) -> str:
    return unicodedata.normalize("NFC", text).translate(_NO_BREAK).strip(BLANKS)


def needs_no_normalizing(text: str) -> bool:
    """Whether any part of the text is in normal form once ASCII's blanks are trimmed."""
    return text.isascii() or (
        unicodedata.is_normalized("NFC", text) and not any(blank in text for blank in _RARE_BLANKS)
    )


def normal_texts(texts: pa.Array) -> pa.Array:
    """`normal_text` of each value. Only those beyond ASCII pass through Python."""
    texts = pc.utf8_trim(texts, BLANKS)
    others = pc.invert(pc.string_is_ascii(texts)).fill_null(False)
    if not others.true_count:
        return texts
    return pc.replace_with_mask(texts, others, pa.array(map(normal_text, texts.filter(others).to_pylist()), texts.type))
