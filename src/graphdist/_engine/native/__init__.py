"""The compiled arithmetic, built once per instruction set. It knows arrays, not domains.

The kernel vectorises across points, not variables. Y is *packed* into tiles of 64 points, stored
variable by variable. Each x is *compiled* into a short program of the variables that it includes,
and the program runs over tile after tile. A distance to the power p has two parts:

- The discrete part: variables that only one side includes or knows, and categories that differ.
  Visiting what x excludes would cost by the declared variables, so it is found as own(x) + own(y) -
  shared instead. That subtraction would lose digits in floating point, so it is done in integers:
  the plan sorts the amounts into *bands* of similar size, each with its own unit. With plain
  weights there is one band of 16-bit counts, and a vector holds four times as many points.
- The continuous part: the category matrices, then (x - y) * scale for the numbers that both
  include, in plan order. An unknown number is replaced by its typical value as it is packed or
  compiled. At p = 2, many numbers that no point excludes form a *dense* part, which dense.pxi sums
  as products wherever that keeps the digits.

A value far outside its range is more than the penalty away from an excluded one. That *growth* is
added last, and only where a program or a tile has noted such a value.

Integers add in any order, and a skipped variable would add exactly 0. So one pair, a tile and a
neighbour search give the same bits, whichever side is x and however the work is split.

A search first runs a *screen*, a lower bound in 16-bit integers, and computes only what passes it.

A sum of powers can leave the range of a double although the distance does not. The plan, the
program and the tile say when that is possible; only then are sums checked, and redone by
`careful_distance`.
"""
