"""Guesses where the keys of a listing lie, so that it can be cut into pieces of like size.

Keys are read as numbers, with an alphabet for each position that is learnt from the keys seen.
A poor guess only wastes requests: any cut gives the same listing.
"""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from string import ascii_lowercase, ascii_uppercase, digits

SAMPLES_A_PAGE = 128
# Positions past the first that differs within a page; later ones hardly move a cut.
PRECISION = 12


class KeySpace:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._seen: list[set[str]] = []
        self._alphabets: list[list[str]] = []

    def learn(self, keys: Sequence[str]) -> None:
        """Takes in a sorted sample of one page."""
        pairs = enumerate(zip_longest(keys[0], keys[-1]))
        shared = next((at for at, (first, last) in pairs if first != last), 0)
        start, stop = len(self._prefix), shared + PRECISION
        for position, column in enumerate(zip_longest(*(key[start:stop] for key in keys))):
            if position == len(self._seen):
                self._seen.append(set())
            self._seen[position].update(filter(None, column))

    def cuts(self, first: str, last: str, until: str | None, pages: float, most: int) -> list[str]:
        """Keys between `last` and `until`, `pages` apart if a page spans `first` to `last`."""
        if most < 1:
            return []
        self._alphabets = self._guess_alphabets()
        position = self._number(last)
        step = int((position - self._number(first)) * pages)
        end = self._number(until) - step // 2 if until else self._number("\U0010ffff" * 1024, 0)
        cuts: list[str] = []
        while step > 0 and len(cuts) < most and (position := position + step) < end:
            cut = self._key(position)
            if (cuts[-1] if cuts else last) < cut and (until is None or cut < until):
                cuts.append(cut)
        return cuts

    def _guess_alphabets(self) -> list[list[str]]:
        """Positions after the first that varies have shown their alphabet. The rest will grow."""
        alphabets = [set(seen) for seen in self._seen]
        varying = next((n for n, seen in enumerate(alphabets) if len(seen) > 1), len(alphabets) - 1)
        for position in range(varying, -1, -1):
            own = alphabets[position]
            following = alphabets[position + 1] if position + 1 < len(alphabets) else set()
            if len(following) > 10 and (own <= following or position == varying):
                own |= following
            elif own <= set(digits):
                own.update(digits)
            elif position == varying:
                for family in (digits, ascii_lowercase, ascii_uppercase):
                    if not own.isdisjoint(family):
                        own.update(family)
        return [_filled(sorted(alphabet)) for alphabet in alphabets]

    def _number(self, key: str, start: int | None = None) -> int:
        characters = iter(key[len(self._prefix) if start is None else start :])
        number = 0
        for alphabet in self._alphabets:
            digit = max(0, bisect_right(alphabet, next(characters, "")) - 1)
            number = number * len(alphabet) + digit
        return number

    def _key(self, number: int) -> str:
        characters = []
        for alphabet in reversed(self._alphabets):
            number, digit = divmod(number, len(alphabet))
            characters.append(alphabet[digit])
        return self._prefix + "".join(reversed(characters))


def _filled(alphabet: list[str]) -> list[str]:
    """Of a large script, such as Chinese, a sample shows the range but few of the characters."""
    wide = [character for character in alphabet if "\x7f" < character < "\ud800"]
    if len(wide) < SAMPLES_A_PAGE // 2:
        return alphabet
    first, last = alphabet.index(wide[0]), alphabet.index(wide[-1])
    span = _characters(max(0x80, ord(wide[0]) & ~0xFF), ord(wide[-1]) | 0xFF)
    return alphabet[:first] + span + alphabet[last + 1 :]


@lru_cache(4)
def _characters(first: int, last: int) -> list[str]:
    return list(map(chr, range(first, last + 1)))
