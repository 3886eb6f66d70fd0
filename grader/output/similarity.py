"""Pairs of submissions that share unusual code or rare mistakes, for a person to review."""

import builtins
import itertools
import keyword
import math
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from grader.core.record import Graded
from grader.output.pages import COMMENT_OR_STRING, code_rows, page_link, render

# A fingerprint is this many tokens in a row, with all of the student's own names alike.
RUN = 14
MIN_FINGERPRINTS, MIN_SHARE = 30, 0.25
# Shared mistakes are listed if chance would give a student, and the class, this few such partners.
MAX_CHANCE, MAX_IN_CLASS = 0.3, 60
MAX_CHARACTERS, SIDE_BY_SIDE = 50_000, 50
TOKEN = re.compile(rf"{COMMENT_OR_STRING.pattern}|\.?\w+|\S")
FIXED = {*keyword.kwlist, *vars(builtins)}

Hashes = NDArray[np.uint64]
Two = tuple[str, str]
K = TypeVar("K", bound=Hashable)


def tokens_by_line(code: str) -> dict[int, tuple[str, ...]]:
    """Without comments, docstrings, signatures and the author's own names."""
    lines: dict[int, list[str]] = defaultdict(list)
    line, done = 1, 0
    for match in TOKEN.finditer(code[:MAX_CHARACTERS]):
        line, done = line + code.count("\n", done, match.start()), match.start()
        if not (token := match[0].replace("'", '"')).startswith(("#", '"""')):
            lines[line].append("v" if token.isidentifier() and token not in FIXED else token)
    return {n: tuple(own) for n, own in lines.items() if (own[0], own[-1]) != ("def", ":")}


class Work:
    """What a student added to the starter, whose lines are `given`."""

    def __init__(self, graded: Graded, given: set[tuple[str, ...]]) -> None:
        self.result, self.listing = graded.result, graded.listing
        lines = tokens_by_line("\n".join(self.listing.lines))
        self.lines = {line: tokens for line, tokens in lines.items() if tokens not in given}

    @cached_property
    def prints(self) -> Hashes:
        """One for each run of tokens, in order."""
        tokens = itertools.chain(*self.lines.values())
        codes = np.array([zlib.crc32(t.encode(errors="replace")) for t in tokens], np.uint64)
        if len(codes) < RUN:
            return codes[:0]
        runs = np.lib.stride_tricks.sliding_window_view(codes, RUN)
        return runs @ np.uint64(1_000_003) ** np.arange(RUN, dtype=np.uint64)

    @cached_property
    def functions(self) -> dict[str, tuple[str, str]]:
        """The status and the tokens of each."""
        return {
            name: (own.status, " ".join(t for n in self.span(name) for t in self.lines.get(n, ())))
            for name, own in self.result.functions.items()
        }

    def span(self, name: str) -> range:
        first, last = self.result.functions[name].span or (0, -1)
        return range(first, last + 1)

    def lines_with(self, prints: Hashes) -> set[int]:
        places = [line for line, tokens in self.lines.items() for _ in tokens]
        starts = np.flatnonzero(np.isin(self.prints, prints))
        inside = Counter(places[at] for at in {s + n for s in starts for n in range(RUN)})
        return {line for line, count in inside.items() if 2 * count > len(self.lines[line])}


@dataclass
class Pair:
    students: Two
    is_same: bool = False
    # Unusual fingerprints in common, over all that the shorter submission has.
    share: float = 0.0
    # Functions that are wrong in the same words, each with how many students have it so.
    mistakes: tuple[tuple[str, int], ...] = ()


class Comparison:
    def __init__(self, everyone: Iterable[Graded], starter: str) -> None:
        given = set(tokens_by_line(starter).values())
        self.works = {each.result.student: Work(each, given) for each in everyone}
        # What more students than this have is ordinary.
        self.crowd = min(max(len(self.works) // 10, 4), 100)
        # Ways of working spread further than whole files, so a passage has to be rarer still.
        self.few = min(max(len(self.works) // 20, 3), 20)
        self.unusual: dict[str, Hashes] = {}
        self.versions = self._holders({s: w.functions.items() for s, w in self.works.items()})

    def pairs(self) -> list[Pair]:
        """The strongest evidence first. A ring is listed without every pair in it."""
        same, shares = set(self._same()), dict(self._passages())
        found = [
            Pair(two, two in same, shares.get(two, 0.0), self._mistakes(*two))
            for two in {*same, *shares, *self._wrong_alike()}
        ]
        return sorted(found, key=lambda p: (-p.is_same, -len(p.mistakes), -p.share, p.students))

    def _holders(self, features: Mapping[str, Iterable[K]]) -> dict[K, list[str]]:
        holders = defaultdict(list)
        for student in sorted(features):
            for feature in features[student]:
                holders[feature].append(student)
        return holders

    def _same(self) -> Iterator[Two]:
        """The same lines, in any order."""
        lines = {
            student: [tuple(sorted(map(" ".join, work.lines.values())))]
            for student, work in self.works.items()
            if len(work.prints) >= MIN_FINGERPRINTS
        }
        for first, *others in self._holders(lines).values():
            if len(others) < self.crowd:
                yield from ((first, other) for other in others)

    def _passages(self) -> Iterator[tuple[Two, float]]:
        """Each student's closest match, by the fingerprints that 2 to `few` students have."""
        own = {student: np.unique(self.works[student].prints) for student in sorted(self.works)}
        students, sizes = list(own), [len(hashes) for hashes in own.values()]
        pool = np.concatenate([np.empty(0, np.uint64), *own.values()])
        owners = np.repeat(np.arange(len(students), dtype=np.int32), sizes)[np.argsort(pool)]
        pool.sort()
        for one, (student, hashes) in enumerate(own.items()):
            starts, ends = np.searchsorted(pool, hashes), np.searchsorted(pool, hashes, "right")
            keep = (ends - starts > 1) & (ends - starts <= self.few)
            self.unusual[student] = hashes[keep]
            if keep.sum() < MIN_FINGERPRINTS:
                continue
            holders = np.concatenate([owners[a:b] for a, b in zip(starts[keep], ends[keep])])
            shared = np.bincount(holders)
            shared[one] = 0
            other = int(shared.argmax())
            share = int(shared[other]) / min(sizes[one], sizes[other])
            if shared[other] >= MIN_FINGERPRINTS and share >= MIN_SHARE:
                yield (students[min(one, other)], students[max(one, other)]), share

    def _mistakes(self, one: str, other: str) -> tuple[tuple[str, int], ...]:
        theirs = self.works[other].functions
        return tuple(
            (name, len(self.versions[name, version]))
            for name, version in self.works[one].functions.items()
            if version[0] == "wrong" and version[1] and theirs.get(name) == version
        )

    def _wrong_alike(self) -> Iterator[Two]:
        """Pairs that share a wrong function, and so much else that chance hardly explains it."""
        others = len(self.works) - 1
        rights = Counter(
            n for (n, v), some in self.versions.items() if v[0] != "wrong" for _ in some
        )

        def chance(one: str, other: str) -> float:
            theirs = self.works[other].functions
            shares, style = [], 1.0
            for name, version in self.works[one].functions.items():
                if theirs.get(name) != version:
                    return math.inf if len(self._mistakes(one, other)) < 3 else 0.0
                count = len(self.versions[name, version]) - 1
                if version[0] in ("correct", "follows"):
                    # Right functions go together, as one way of working, so only the rarest counts.
                    style = min(style, count / (rights[name] - 1))
                    count = rights[name] - 1
                shares.append(count / others)
            return others * style * math.prod(shares)

        candidates = {
            two
            for (_, (status, tokens)), some in self.versions.items()
            if status == "wrong" and tokens and len(some) <= self.crowd
            for two in itertools.combinations(some, 2)
        }
        limit = min(MAX_CHANCE, MAX_IN_CLASS / max(others, 1))
        return (two for two in candidates if chance(*two) <= limit)

    def sides(self, pair: Pair) -> Iterator[list[str]]:
        """Both listings, with what they share marked."""
        shared = np.intersect1d(self.unusual[pair.students[0]], self.unusual[pair.students[1]])
        for work in map(self.works.__getitem__, pair.students):
            lines = set(work.lines) if pair.is_same else work.lines_with(shared)
            lines.update(n for name, _ in pair.mistakes for n in work.span(name) if n in work.lines)
            yield code_rows(work.listing, dict.fromkeys(lines, "marked"))[:2000]


def similarity_report(title: str, everyone: Iterable[Graded], starter: str) -> str:
    comparison = Comparison(everyone, starter)
    pairs = comparison.pairs()
    return render(
        "similarity.html",
        title=title,
        results={student: work.result for student, work in comparison.works.items()},
        link=page_link,
        crowd=comparison.crowd,
        max_characters=MAX_CHARACTERS,
        pairs=[(pair, list(comparison.sides(pair))) for pair in pairs[:SIDE_BY_SIDE]],
        rest=pairs[SIDE_BY_SIDE:],
    )
