"""The read-ahead policy alone, on links that are described rather than timed."""

import random

import pytest

from modfs.link import Link, Span
from modfs.reading.policy import ReadAhead, Situation

KIB, MIB = 1 << 10, 1 << 20
BLOCK = 16 * KIB


def link_of(latency, rate):
    link = Link()
    link.observe(1000, Span(latency, 0), Span(0, 1000))
    link.observe(MIB, Span(latency, 0), Span(MIB / rate, MIB))
    return link.outlook


FAST, SLOW = link_of(0.025, 90e6), link_of(0.08, 12e6)


def play(reads, size, link, competitors=1, stalled=True):
    """The misses and the bytes fetched, if every request arrived at once."""
    policy, held, misses = ReadAhead(size), set(), 0

    def blocks(start, stop):
        return set(range(start // BLOCK, -(-min(stop, size) // BLOCK)))

    for start, length in reads:
        if start != policy.run.end:
            policy.move_to(start)
        missed = not blocks(start, start + length) <= held
        misses += missed
        held |= blocks(start, start + length)
        now = Situation(link, 512 * MIB, competitors, max(0, size - len(held) * BLOCK))
        for guess in policy.plan(start, start + length, missed, missed or stalled, now):
            held |= blocks(guess.start, guess.stop)
        policy.run.end = start + length
    return misses, len(held) * BLOCK


def scattered(count, size):
    dice = random.Random(1)
    return [(dice.randrange(size - MIB), 4 * KIB) for _ in range(count)]


def in_order(start, stop, step):
    return [(at, step) for at in range(start, stop, step)]


@pytest.mark.parametrize("link", [FAST, SLOW])
def test_a_stream_misses_only_at_its_start(link):
    assert play(in_order(0, 64 * MIB, 128 * KIB), 64 * MIB, link)[0] == 2


@pytest.mark.parametrize("link", [FAST, SLOW])
@pytest.mark.parametrize("header", [[(0, MIB)], [(0, 8), (8, 300_000)]])
def test_a_header_brings_nothing_with_it(link, header):
    assert play(header, 200 * MIB, link)[1] < sum(size for _, size in header) + BLOCK


def test_a_slow_link_keeps_a_small_window():
    assert play(in_order(0, 20 * MIB, MIB), 200 * MIB, SLOW)[1] < 25 * MIB


def test_the_window_shrinks_while_the_reader_is_the_slow_side():
    reads = in_order(0, 400 * MIB, MIB)
    assert play(reads, 2000 * MIB, FAST)[1] > 480 * MIB
    assert play(reads, 2000 * MIB, FAST, stalled=False)[1] < 420 * MIB


def test_interleaved_streams_each_keep_their_window():
    streams = [in_order(n * 100 * MIB, (n * 100 + 20) * MIB, 64 * KIB) for n in range(4)]
    reads = [read for turn in zip(*streams, strict=True) for read in turn]
    assert play(reads, 400 * MIB, FAST)[0] <= 8


@pytest.mark.parametrize("link", [FAST, SLOW])
def test_backward_reads_are_followed(link):
    assert play(in_order(500 * MIB, 530 * MIB, 64 * KIB)[::-1], 600 * MIB, link)[0] <= 5


@pytest.mark.parametrize("columns", [[0], [0, 3 * MIB], [0, MIB, 4 * MIB]])
def test_strides_are_followed_without_the_gaps(columns):
    reads = [(group + at, 64 * KIB) for group in range(MIB, 600 * MIB, 10 * MIB) for at in columns]
    misses, fetched = play(reads, 600 * MIB, FAST)
    assert misses <= len(columns) + 3
    assert fetched == len(reads) * 64 * KIB


def test_scattered_misses_buy_a_file_that_fits_on_a_fast_link():
    misses, fetched = play(scattered(200, 200 * MIB), 200 * MIB, FAST)
    assert (misses < 15, fetched) == (True, 200 * MIB)


@pytest.mark.parametrize(
    ("size", "link", "competitors"),
    [(200 * MIB, SLOW, 1), (512 * MIB, FAST, 1), (200 * MIB, FAST, 6)],
    ids=["slow link", "too large", "busy link"],
)
def test_buying_holds_back(size, link, competitors):
    # What the slow link carries in 15% of the time that the round trips take.
    assert play(scattered(20, size), size, link, competitors)[1] < 0.15 * 20 * 0.08 * 12e6


def test_a_link_that_slows_when_shared_is_not_hoped_to_scale():
    link = Link()
    link.observe(1000, Span(0.025, 0), Span(0, 1000))
    link.observe(MIB, Span(0.025, 0), Span(MIB / 50e6, MIB))
    assert link.outlook.fast
    link.observe(MIB, Span(0.025, 0), Span(8 * MIB / 50e6, 8 * MIB))
    assert link.outlook.bandwidth == pytest.approx(50e6)
