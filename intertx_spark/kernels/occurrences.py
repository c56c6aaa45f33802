"""Windows seen from their anchors. A visit is one anchor in one window, with the codes that come after it there."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import ndarray

from intertx_spark.kernels.jit import helper, kernel
from intertx_spark.kernels.windows import BASE, END, START

WINDOW = 3
_AHEAD = 8  # visits whose codes are on their way from memory; so many spare rows end the table


class Windows(NamedTuple):
    codes: ndarray
    occurrence_ptr: ndarray  # by anchor
    occurrences: ndarray  # the extent of the later codes, and the WINDOW


@intrinsic
def _prefetch(typing: Any, address: Any = None) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        read, keep_close, data = flag(0), flag(3), flag(1)
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), read, keep_close, data])

    return types.void(types.int64), generate


@helper
def later_codes(windows: Windows, occurrence: int) -> range:
    """The places of a visit's codes. It also fetches those of a visit to come, as they lie far apart."""
    row = np.uint64(occurrence)
    for end in (START, END):
        _prefetch(np.int64(windows.codes.ctypes.data) + 4 * windows.occurrences[row + np.uint64(_AHEAD), end])
    return range(np.uint64(windows.occurrences[row, START]), np.uint64(windows.occurrences[row, END]))


@kernel
def _deal_occurrences(
    extents: ndarray, codes: ndarray, wanted: ndarray, order: ndarray, cursor: ndarray, occurrences: ndarray
) -> None:
    """Move each anchor's cursor past its visits, and write those unless there is no table for them yet."""
    for window in order:
        end, base = extents[window, END], extents[window, BASE]
        for at in range(np.uint64(extents[window, START]), np.uint64(end)):
            code = np.uint32(codes[at] - base)
            if code >= len(wanted):
                break
            if len(occurrences) and wanted[code]:
                occurrence = np.uint64(cursor[code])
                occurrences[occurrence, START], occurrences[occurrence, END] = at + np.uint64(1), end
                occurrences[occurrence, BASE], occurrences[occurrence, WINDOW] = base, window
            cursor[code] += wanted[code]


def index_anchors(extents: ndarray, codes: ndarray, wanted: ndarray, order: ndarray) -> Windows:
    """List the visits of the `wanted` anchors, with the windows taken in `order`."""
    occurrence_ptr = np.zeros(len(wanted) + 1, np.int64)
    _deal_occurrences(extents, codes, wanted, order, occurrence_ptr[1:], np.empty((0, 4), np.int32))
    np.cumsum(occurrence_ptr, out=occurrence_ptr)
    occurrences = np.empty((occurrence_ptr[-1] + _AHEAD, 4), np.int32)
    _deal_occurrences(extents, codes, wanted, order, occurrence_ptr[:-1].copy(), occurrences)
    return Windows(codes, occurrence_ptr, occurrences)


@helper
def project(windows: Windows, first: int, last: int, row_of: ndarray, rows: int, word: ndarray, pool: ndarray) -> int:
    """Fill the pool's first rows with bitmaps over some of an anchor's visits, and return the words in a row.

    Row 1 is the anchor's own, and each code's is `row_of[code]`. Row 0 takes the codes that nobody asked for.
    """
    words = (last - first + 63) >> 6
    for column in range(words):
        for row in range(rows):
            word[row] = 0
        for occurrence in range(first + (column << 6), min(first + ((column + 1) << 6), last)):
            bit, base = np.uint64(1) << np.uint64((occurrence - first) & 63), windows.occurrences[occurrence, BASE]
            word[1] |= bit
            for at in later_codes(windows, occurrence):
                row = row_of[np.uint32(windows.codes[at] - base)]
                word[np.uint32(row)] |= bit
        for row in range(1, rows):
            pool[np.uint64(row * words + column)] = word[row]
    return words
