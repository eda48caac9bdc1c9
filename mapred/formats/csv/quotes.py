"""Which bytes of CSV are inside quotes, found without a loop over them.

A quote is special only at the start of a cell or inside a quoted one. So each run of quotes does one of
three things, whatever came before it:

- an even run changes nothing: it is an empty cell, escaped quotes, or plain text;
- an odd run after a separator flips the state: it opens a cell, or closes one that ends in a separator;
- any other odd run leaves the state "outside": it closes a cell, or is plain text as in `5" nail`.

The third kind makes the state at any byte a function of the bytes since the last such run, which is what
lets a split start in the middle of a file.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_LF, _CR, _SPACE = b"\n\r "


@dataclass(frozen=True, slots=True)
class Syntax:
    delimiter: bytes
    # Empty if nothing is quoted.
    quote: bytes
    # A space after a delimiter belongs to the delimiter.
    spaced: bool = False

    def has_quotes(self, data: bytes) -> bool:
        return bool(self.quote) and self.quote in data


class QuoteScan:
    """The quotes of `data`, which ends in LF and is inside quotes at its start if `inside`."""

    def __init__(self, data: bytes, syntax: Syntax, inside: bool = False) -> None:
        self._bytes = codes = np.frombuffer(data, np.uint8)
        self._syntax = syntax
        quotes = np.flatnonzero(codes == syntax.quote[0]) if syntax.quote else np.empty(0, np.intp)
        starts = quotes[np.diff(quotes, prepend=-2) != 1]
        self._ends = quotes[np.diff(quotes, append=-1) != 1] + 1
        self._odd = ((self._ends - starts) & 1).astype(bool)
        # For a run at 0, index -1 finds the last byte: LF, as at the start of any other line.
        self._at_cell_start = self._is_separator(codes[starts - 1])
        if syntax.spaced:
            self._at_cell_start |= (codes[starts - 1] == _SPACE) & (codes[starts - 2] == syntax.delimiter[0])
        resets = self._odd & ~self._at_cell_start
        flips = np.cumsum(self._odd & self._at_cell_start) + inside
        after = (flips - np.maximum.accumulate(flips * resets)) & 1
        # The state before each run, then the state after the last.
        self._states = np.concatenate(([inside], after.astype(bool)))
        self.is_decisive = bool(resets.any())

    @property
    def ends_inside(self) -> bool:
        return bool(self._states[-1])

    @property
    def has_odd_runs(self) -> bool:
        return bool(self._odd.any())

    def record_ends(self) -> NDArray[np.intp]:
        """The position after each LF that is outside quotes."""
        return self._outside(np.flatnonzero(self._bytes == _LF)) + 1

    def stray_text(self) -> int | None:
        """The first position where a closed cell goes on: the sign of a quote that was not meant as one."""
        closes = np.where(self._states[:-1], self._odd, self._at_cell_start & ~self._odd)
        strays = self._ends[closes & ~self._is_separator(self._bytes[self._ends])]
        return int(strays[0]) if len(strays) else None

    def without_padding(self) -> bytes:
        """The data without the space that follows each delimiter."""
        padded = (self._bytes[:-1] == self._syntax.delimiter[0]) & (self._bytes[1:] == _SPACE)
        return np.delete(self._bytes, self._outside(np.flatnonzero(padded)) + 1).tobytes()

    def _outside(self, positions: NDArray[np.intp]) -> NDArray[np.intp]:
        inside: NDArray[np.bool_] = self._states[np.searchsorted(self._ends, positions, "right")]
        return positions[~inside]

    def _is_separator(self, codes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = (codes == self._syntax.delimiter[0]) | (codes == _LF) | (codes == _CR)
        return found
