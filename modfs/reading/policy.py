"""Decides what to fetch before it is asked for. It does no I/O and reads no clock.

Three patterns earn guesses: runs of consecutive reads, jumps of a steady length, and so many
scattered misses that the whole file would have been cheaper.
"""

from collections import deque
from typing import NamedTuple

from modfs.link import HOPED_BANDWIDTH, MIN_WINDOW, Outlook
from modfs.reading.fetch import MAX_REQUEST, MIN_REQUEST, request_size_for

# A read that skips no more than this continues a run: the gap costs less than a round trip.
MAX_SKIP = 128 << 10
# A run shorter than this may be just a header.
MIN_RUN = 48 << 10
MAX_RUNS = 16
# The longest cycle of jumps that is recognised, such as four columns in each row group.
MAX_PERIOD = 4
MAX_JUMPS_AHEAD = 64
# Enough to measure a connection's rate through the noise in its latency.
PROBE = 1 << 20
# Buying takes this much longer than the bandwidth says: it ramps up, and slows other reads.
MARGIN = 1.1


class Guess(NamedTuple):
    start: int
    stop: int
    request_size: int


class Situation(NamedTuple):
    """What the policy needs to know beyond the reads themselves."""

    link: Outlook
    # The cache's bytes, and the number of files that now compete for them and for the link.
    budget: int
    competitors: int = 1
    # This file's bytes that are neither cached nor on the way, and its guesses still in flight.
    absent: int = 0
    in_flight: int = 0
    # The previous file was read from start to end.
    streams_files: bool = False

    @property
    def window(self) -> int:
        return min(self.link.window, self.budget // (3 * self.competitors))


class Run:
    """Consecutive reads, from `start` to `end`."""

    __slots__ = ("ceiling", "end", "frontier", "last_stall", "start")

    def __init__(self, start: int) -> None:
        self.start = self.end = self.last_stall = start
        # Where the guesses so far end; 0 before the first.
        self.frontier = 0
        # The window's limit while the reader is the slow side.
        self.ceiling = 1 << 62


class ReadAhead:
    def __init__(self, size: int) -> None:
        self.size = size
        self.run = Run(0)
        self._runs = deque([self.run], maxlen=MAX_RUNS)
        self._jumps: deque[Run] = deque(maxlen=MAX_PERIOD + 3)
        self._jumped = False
        self._jumps_ahead = 0
        self._misses = 0
        self._lost = 0.0
        self._probed = 0
        # Where buying goes on, and how much of the file it has yet to pass.
        self._cursor = -1
        self._unbought = size
        # `buy` will have more to fetch once some of what is in flight has arrived.
        self.buying = False

    def move_to(self, position: int) -> None:
        """Notes a read that does not start at `run.end`, which the reader keeps up to date."""
        for run in self._runs:
            if run.start <= position and abs(position - run.end) <= MAX_SKIP:
                self._runs.remove(run)
                break
        else:
            run = Run(position)
            self._jumps.append(run)
            self._jumped = True
        self._runs.appendleft(run)
        self.run = run

    def likely_end(self) -> int:
        """Where this run will end if it is like the last two, as an archive's members are."""
        earlier = [run.end - run.start for run in self._jumps if run is not self.run][-2:]
        return self.run.start + min(PROBE, *earlier) if len(earlier) == 2 else 0

    def plan(
        self, start: int, stop: int, missed: bool, stalled: bool, now: Situation
    ) -> list[Guess]:
        """The guesses to make beside a read.

        It `missed` if it had to ask for bytes, and `stalled` if they had not all arrived.
        """
        guesses = self._follow_run(start, stop, missed, stalled, now)
        if self._jumped:
            self._jumped = False
            guesses += self._follow_jumps(start, stop, missed, now)
        if missed and not guesses:
            self._misses += 1
            self._lost += now.link.latency
        return guesses + self.buy(stop, now) if self._misses > 1 else guesses

    def _follow_run(
        self, start: int, stop: int, missed: bool, stalled: bool, now: Situation
    ) -> list[Guess]:
        run, link = self.run, now.link
        length = start - run.start
        by_habit = now.streams_files and link.fast and run.start == 0
        if not (run.frontier or (missed and (length >= MIN_RUN or by_habit))):
            return []
        # A guess that proves wrong costs a fast link little, and a slow one much.
        gain = 64 if link.fast else 2 if link.proven else 8
        window = min(now.window // self._open_runs(), self.size if by_habit else gain * length)
        if stalled:
            run.ceiling, run.last_stall = 1 << 62, start
        elif start - run.last_stall > min(window, run.ceiling):
            run.ceiling = max(4 * MAX_REQUEST, min(window, run.ceiling) // 2)
            run.last_stall = start
        window = min(window, run.ceiling)
        first = stop if missed else max(stop, run.frontier)
        last = min(self.size, stop + window)
        request_size = request_size_for(last - stop, now.competitors)
        if last < self.size and window >= 2 * request_size:
            last -= (last - first) % request_size
        if last <= first:
            return []
        run.frontier = last
        if last == self.size:
            return [Guess(first, last, request_size)]
        return _staggered(first, last, request_size)

    def _open_runs(self) -> int:
        return 1 + sum(run.frontier > run.end for run in self._runs if run is not self.run)

    def _follow_jumps(self, start: int, stop: int, missed: bool, now: Situation) -> list[Guess]:
        period, stride = self._cycle()
        if not period:
            self._jumps_ahead = 0
            return []
        if not (missed or self._jumps_ahead):
            return []
        growth = 4 if now.link.fast else 2
        self._jumps_ahead = min(1 << 20, max(4, self._jumps_ahead * growth))
        cycle = list(self._jumps)[-period:]
        lengths = [max(run.end - run.start, stop - start) for run in cycle]
        if stride < 0 and -stride <= sum(lengths) + MAX_SKIP:
            return self._follow_backwards(start, min(now.window, -stride * self._jumps_ahead))
        count = min(self._jumps_ahead, MAX_JUMPS_AHEAD, now.window * period // sum(lengths))
        guesses = []
        for n in range(count):
            at = cycle[n % period].start + stride * (n // period + 1)
            if not 0 <= at < self.size:
                break
            guesses.append(Guess(at, at + lengths[n % period], MAX_REQUEST))
        return guesses

    def _follow_backwards(self, start: int, window: int) -> list[Guess]:
        # On a fixed grid, so that each small step back does not make a small request.
        step = MIN_REQUEST if window < 4 * MIN_WINDOW else MAX_REQUEST // 2
        lowest = max(0, start - window) // step * step
        return [Guess(at, min(start, at + step), step) for at in range(lowest, start, step)][::-1]

    def _cycle(self) -> tuple[int, int]:
        """The period and stride of the latest jumps if three in a row repeat, or zeros."""
        starts = [run.start for run in self._jumps]
        for period in range(1, len(starts) - 2):
            strides = [starts[-n] - starts[-n - period] for n in (1, 2, 3)]
            if strides[0] and max(strides) - min(strides) <= min(abs(strides[0]) // 16, MIN_RUN):
                return period, strides[0]
        return 0, 0

    def buy(self, position: int, now: Situation) -> list[Guess]:
        """Rent or buy: fetches the rest once misses have cost as much as that would."""
        link, self.buying = now.link, False
        if self._unbought <= 0 or not now.absent or self.size * now.competitors > 0.6 * now.budget:
            return []
        cost = now.absent * now.competitors
        if self._lost * link.bandwidth >= MARGIN * cost:
            # Several times the proven rate, yet little enough to drain soon if the hope is false.
            limit = min(now.window, max(MIN_WINDOW, int(6 * link.proven * (link.latency + 0.03))))
            request_size = request_size_for(min(limit, now.absent))
            amount = (limit - now.in_flight) // request_size * request_size
            self.buying = True
        elif self._misses > 2 and not link.fast and self._lost * HOPED_BANDWIDTH >= 0.4 * cost:
            # A link may be wider than it has shown. Finding out may add an eighth to the time lost.
            allowance = max(PROBE, int(self._lost * link.proven / 8))
            amount, request_size = allowance - self._probed, PROBE
            if amount < max(PROBE, self._probed):
                return []
            self._probed += amount
        else:
            return []
        return self._next_unbought(position, amount, request_size)

    def _next_unbought(self, position: int, amount: int, request_size: int) -> list[Guess]:
        if self._cursor < 0:
            self._cursor = position if position + PROBE <= self.size else 0
        guesses = []
        amount = min(amount, self._unbought)
        while amount > 0:
            stop = min(self.size, self._cursor + amount)
            guesses += _staggered(self._cursor, stop, request_size)
            amount -= stop - self._cursor
            self._unbought -= stop - self._cursor
            self._cursor = stop % self.size
        return guesses


def _staggered(start: int, stop: int, request_size: int) -> list[Guess]:
    """Requests for a range. Those of a burst differ in size, or they would all end together and
    leave the link idle for a round trip."""
    guesses = []
    if stop - start >= 8 * request_size:
        for size in range(max(MIN_REQUEST, request_size // 4), request_size, request_size // 16):
            guesses.append(Guess(start, start + size, request_size))
            start += size
    return [*guesses, Guess(start, stop, request_size)]
