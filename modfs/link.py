"""What the requests so far say about the path to a store. It does no I/O and reads no clock."""

from collections import deque
from typing import NamedTuple

# Below this size a request measures latency; above it, bandwidth.
SMALL_REQUEST = 256 << 10
# Object stores give 25 to 95 MB/s a connection and scale with more. A connection that is slower
# points to the link itself, which more connections will not widen.
STORE_LIMITED_RATE = 30e6
# What parallel requests are hoped to reach on a fast link until they show otherwise: 10 Gbit/s.
HOPED_BANDWIDTH = 1.25e9
# Assumed until something is measured: a modest home or office line.
CAUTIOUS_BANDWIDTH = 10e6
# Enough in flight to fill 10 Gbit/s at an object store's latency.
MAX_WINDOW = 96 << 20
MIN_WINDOW = 2 << 20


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
        return self.bandwidth >= 8 * STORE_LIMITED_RATE


class Link:
    def __init__(self) -> None:
        # Bytes that all requests have received so far.
        self.delivered = 0
        # Whether the last file was read from start to end, as the next one then probably will be.
        self.streams_files = False
        self._round_trips: deque[float] = deque(maxlen=15)
        # For each large request, its own rate and that of all requests while it ran.
        self._rates: deque[tuple[float, float]] = deque(maxlen=48)
        self._outlook: Outlook | None = None
        self._spare_requests = 4.0

    def observe(self, size: int, waited: float, received: float, overall: int) -> None:
        """Records a request that `waited` for its reply and then `received` `size` bytes.

        `overall` is what all requests received in that second span.
        """
        self._spare_requests = min(8.0, self._spare_requests + 0.1)
        if size < SMALL_REQUEST or not self._round_trips:
            self._round_trips.append(waited)
        if size >= SMALL_REQUEST:
            # Buffers on the way can hold much of a body back until its head arrives.
            seconds = max(received, waited + received - min(self._round_trips), 1e-4)
            self._rates.append((size / seconds, overall / seconds))
        self._outlook = None

    @property
    def outlook(self) -> Outlook:
        outlook = self._outlook
        if outlook is None:
            trips = sorted(self._round_trips)
            latency = trips[len(trips) // 2] if trips else 0.0
            rates = list(self._rates)
            proven = max((overall for _, overall in rates), default=0.0)
            single = max((own for own, _ in rates), default=0.0)
            crowded = any(own < STORE_LIMITED_RATE and 2 * own < overall for own, overall in rates)
            if single >= STORE_LIMITED_RATE and not crowded:
                bandwidth = max(proven, min(16 * single, HOPED_BANDWIDTH))
            else:
                bandwidth = proven or CAUTIOUS_BANDWIDTH
            # More than the proven rate needs, so that a wider link gets the chance to show itself.
            wanted = max(bandwidth, 2.5 * proven) * (latency + 0.05)
            window = int(min(MAX_WINDOW, max(MIN_WINDOW, wanted)))
            outlook = self._outlook = Outlook(latency, proven, bandwidth, window)
        return outlook

    def patience(self, size: int, sharers: int) -> float:
        """Seconds after which a request for `size` bytes, one of `sharers`, is a straggler."""
        latency, proven, _, _ = self.outlook
        rate = min((proven or CAUTIOUS_BANDWIDTH / 2) / max(1, sharers), 2 * STORE_LIMITED_RATE)
        return 0.02 + 2 * (latency or 1.0) + 2 * size / rate

    def may_ask_again(self) -> bool:
        """Spends from a budget that keeps repeated requests under a tenth of all."""
        if self._spare_requests < 1:
            return False
        self._spare_requests -= 1
        return True
