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
    visit_ptr: ndarray  # by anchor
    visits: ndarray  # the extent of the later codes, and the WINDOW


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
def later_codes(windows: Windows, visit: int) -> range:
    """The places of a visit's codes. It also fetches those of a visit to come, as they lie far apart."""
    row = np.uint64(visit)
    for end in (START, END):
        _prefetch(np.int64(windows.codes.ctypes.data) + 4 * windows.visits[row + np.uint64(_AHEAD), end])
    return range(np.uint64(windows.visits[row, START]), np.uint64(windows.visits[row, END]))


@kernel
def _deal_visits(
    extents: ndarray, codes: ndarray, wanted: ndarray, order: ndarray, cursor: ndarray, visits: ndarray
) -> None:
    """Move each anchor's cursor past its visits, and write those unless there is no table for them yet."""
    for window in order:
        end, base = extents[window, END], extents[window, BASE]
        for at in range(np.uint64(extents[window, START]), np.uint64(end)):
            code = np.uint32(codes[at] - base)
            if code >= len(wanted):
                break
            if len(visits) and wanted[code]:
                visit = np.uint64(cursor[code])
                visits[visit, START], visits[visit, END] = at + np.uint64(1), end
                visits[visit, BASE], visits[visit, WINDOW] = base, window
            cursor[code] += wanted[code]


def index_anchors(extents: ndarray, codes: ndarray, wanted: ndarray, order: ndarray) -> Windows:
    """List the visits of the `wanted` anchors, with the windows taken in `order`."""
    visit_ptr = np.zeros(len(wanted) + 1, np.int64)
    _deal_visits(extents, codes, wanted, order, visit_ptr[1:], np.empty((0, 4), np.int32))
    np.cumsum(visit_ptr, out=visit_ptr)
    visits = np.empty((visit_ptr[-1] + _AHEAD, 4), np.int32)
    _deal_visits(extents, codes, wanted, order, visit_ptr[:-1].copy(), visits)
    return Windows(codes, visit_ptr, visits)


@helper
def project(windows: Windows, first: int, last: int, row_of: ndarray, rows: int, word: ndarray, pool: ndarray) -> int:
    """Fill the pool's first rows with bitmaps over some of an anchor's visits, and return the words in a row.

    Row 1 is the anchor's own, and each code's is `row_of[code]`. Row 0 takes the codes that nobody asked for.
    """
    words = (last - first + 63) >> 6
    for column in range(words):
        for row in range(rows):
            word[row] = 0
        for visit in range(first + (column << 6), min(first + ((column + 1) << 6), last)):
            bit, base = np.uint64(1) << np.uint64((visit - first) & 63), windows.visits[visit, BASE]
            word[1] |= bit
            for at in later_codes(windows, visit):
                row = row_of[np.uint32(windows.codes[at] - base)]
                word[np.uint32(row)] |= bit
        for row in range(1, rows):
            pool[np.uint64(row * words + column)] = word[row]
    return words
