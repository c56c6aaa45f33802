"""An index of the windows by anchor. An occurrence is one anchor in one window, with the codes that follow it there."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import ndarray

from intertx_spark.kernels.jit import helper, kernel
from intertx_spark.kernels.windows import BASE, END, START

WINDOW = 3
_AHEAD = 8  # how many occurrences ahead to prefetch; the table ends in as many spare rows


class Windows(NamedTuple):
    codes: ndarray
    occurrence_ptr: ndarray  # by anchor
    occurrences: ndarray  # a row for each: START, END and BASE of the codes after the anchor, and WINDOW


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
    """The indexes of the codes that follow an occurrence's anchor. Also prefetches a later occurrence's codes."""
    row = np.uint64(occurrence)
    for end in (START, END):
        _prefetch(np.int64(windows.codes.ctypes.data) + 4 * windows.occurrences[row + np.uint64(_AHEAD), end])
    return range(np.uint64(windows.occurrences[row, START]), np.uint64(windows.occurrences[row, END]))


@kernel
def _sort_occurrences(
    extents: ndarray, codes: ndarray, wanted: ndarray, order: ndarray, cursor: ndarray, occurrences: ndarray
) -> None:
    """One pass of a counting sort by anchor. With an empty `occurrences`, it only counts into `cursor`."""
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
    """List the occurrences of the `wanted` anchors, with the windows taken in `order`."""
    occurrence_ptr = np.zeros(len(wanted) + 1, np.int64)
    _sort_occurrences(extents, codes, wanted, order, occurrence_ptr[1:], np.empty((0, 4), np.int32))
    np.cumsum(occurrence_ptr, out=occurrence_ptr)
    occurrences = np.empty((occurrence_ptr[-1] + _AHEAD, 4), np.int32)
    _sort_occurrences(extents, codes, wanted, order, occurrence_ptr[:-1].copy(), occurrences)
    return Windows(codes, occurrence_ptr, occurrences)


@helper
def project(windows: Windows, first: int, last: int, row_of: ndarray, rows: int, word: ndarray, pool: ndarray) -> int:
    """Fill the pool's first rows with bitmaps over occurrences `first` to `last`. Returns the words in a row.

    Row 1 is the anchor's, and a code's is `row_of[code]`. Row 0 takes the codes that are not needed.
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
