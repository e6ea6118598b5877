"""What the requests so far say about the path to a store. It does no I/O and reads no clock."""

from collections import deque
from typing import NamedTuple

# Below this size a request measures latency; above it, bandwidth.
SMALL_REQUEST = 256 << 10
# Object stores give 25 to 95 MB/s a connection and scale with more. A connection that is slower
# points to the link itself, which more connections will not widen.
STORE_LIMITED_RATE = 20e6
# What parallel requests are hoped to reach on a fast link until they show otherwise: 10 Gbit/s.
HOPED_BANDWIDTH = 1.25e9
# Assumed until something is measured: a modest home or office line.
CAUTIOUS_BANDWIDTH = 10e6
# Enough in flight to fill 10 Gbit/s at an object store's latency.
MAX_WINDOW = 96 << 20
MIN_WINDOW = 2 << 20
# A delay of up to this many seconds may be chance.
JITTER = 0.05


class Outlook(NamedTuple):
    """The estimates that read-ahead plans by."""

    latency: float
    # The most bytes a second that were seen; 0 before any large request.
    proven: float
    # The bytes a second that parallel requests can be expected to reach.
    bandwidth: float
    # The bytes to keep in flight to fill the link.
    window: int

    @property
    def fast(self) -> bool:
        return self.bandwidth >= 12 * STORE_LIMITED_RATE


class Span(NamedTuple):
    """A stretch of time, and the bytes that all requests together received in it."""

    seconds: float
    bytes: int


class _Rates(NamedTuple):
    """Of one large request: its own, and that of all requests while it ran."""

    own: float
    overall: float
    # It was slow because it had to share the link.
    crowded: bool


class Link:
    def __init__(self) -> None:
        # Bytes that all requests have received so far.
        self.delivered = 0
        # Whether the last file was read from start to end, as the next one then probably will be.
        self.streams_files = False
        self._round_trips: deque[float] = deque(maxlen=15)
        self._rates: deque[_Rates] = deque(maxlen=48)
        self._observed = 0
        self._spare_requests = 4.0
        self.outlook = Outlook(0.0, 0.0, CAUTIOUS_BANDWIDTH, MIN_WINDOW)

    def observe(self, size: int, waited: Span, received: Span) -> None:
        """Records a request that `waited` for its reply and then `received` `size` bytes."""
        self._spare_requests = min(8.0, self._spare_requests + 0.1)
        self._observed += 1
        if size < SMALL_REQUEST or not self._round_trips:
            self._round_trips.append(waited.seconds)
        if size >= SMALL_REQUEST:
            whole = max(waited.seconds + received.seconds, 1e-4)
            # Buffers on the way can hold much of a body back until its head arrives.
            seconds = max(received.seconds, whole - (self.outlook.latency or whole), whole / 16)
            overall = max(received.bytes / seconds, (waited.bytes + received.bytes) / whole)
            crowded = size / seconds < min(STORE_LIMITED_RATE, overall / 2) and seconds > JITTER
            self._rates.append(_Rates(size / seconds, overall, crowded))
        if size >= SMALL_REQUEST or self._observed < 16 or not self._observed % 8:
            self.outlook = self._estimate()

    def _estimate(self) -> Outlook:
        trips, rates = sorted(self._round_trips), list(self._rates)
        latency = trips[len(trips) // 2]
        if not rates:
            return Outlook(latency, 0.0, CAUTIOUS_BANDWIDTH, MIN_WINDOW)
        single, proven, crowded = map(max, zip(*rates, strict=True))
        bandwidth = proven
        if single >= STORE_LIMITED_RATE and not crowded:
            bandwidth = max(proven, min(16 * single, HOPED_BANDWIDTH))
        # More than the proven rate needs, so that a wider link gets the chance to show itself.
        wanted = max(bandwidth, 2.5 * proven) * (latency + 0.05)
        return Outlook(latency, proven, bandwidth, int(min(MAX_WINDOW, max(MIN_WINDOW, wanted))))

    def patience(self, size: int, sharers: int) -> float:
        """Seconds after which a request for `size` bytes, one of `sharers`, is a straggler."""
        latency, proven, _, _ = self.outlook
        rate = min((proven or CAUTIOUS_BANDWIDTH / 2) / max(1, sharers), 3 * STORE_LIMITED_RATE)
        return 0.01 + 1.5 * ((latency or 1.0) + size / rate)

    def may_ask_again(self) -> bool:
        """Spends from a budget that keeps repeated requests under a tenth of all."""
        if self._spare_requests < 1:
            return False
        self._spare_requests -= 1
        return True
