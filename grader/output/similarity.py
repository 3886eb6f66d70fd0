"""Pairs of submissions that share unusual code, for a person to review.

copydetect normalises and fingerprints the code and locates the matches. Its own detector compares
every pair, so the candidates come from an index of the fingerprints instead.
"""

import io
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.core.errors import UserError
from grader.core.record import Listing
from grader.output.pages import code_rows, render

# A fingerprint is this many characters of normalised code, in which a name is one character.
RUN = 25
MIN_FINGERPRINTS = 40
MIN_SHARE = 0.25
MAX_CHARACTERS = 50_000
SIDE_BY_SIDE = 50

Hashes = NDArray[np.int64]


class Pair(NamedTuple):
    # Unusual fingerprints in common, over all that the shorter submission adds to the starter.
    share: float
    students: tuple[str, str]


def similarity_report(title: str, listings: Mapping[str, Listing], starter: str) -> str:
    """A page of each student's closest match, where that is close enough to be worth reading."""
    try:
        from copydetect import CodeFingerprint, compare_files, utils
    except ImportError:
        raise UserError(
            'The similarity report needs copydetect: pip install ".[similarity]"'
        ) from None

    def hashes(code: str) -> Hashes:
        normalised, _ = utils.filter_code(code, "", "python")
        return np.unique(np.asarray(utils.hashed_kgrams(normalised, RUN), np.int64))

    def side_by_side(pair: Pair) -> Iterator[tuple[str, list[str]]]:
        sources = [source(listings[student], given_lines) for student in pair.students]
        prints = [
            CodeFingerprint("", RUN, 1, language="python", fp=io.StringIO(s)) for s in sources
        ]
        prints[0].hashes = set(unusual[pair.students[0]])
        for student, code, slices in zip(pair.students, sources, compare_files(*prints)[2]):
            read = Listing(listings[student].lines[: code.count("\n")], listings[student].cells)
            lines = lines_within(code, slices)
            yield student, code_rows(read, dict.fromkeys(lines, "marked"))

    given, given_lines = hashes(starter), {line.strip() for line in starter.splitlines()}
    own = {
        student: np.setdiff1d(hashes(source(listing, given_lines)), given, assume_unique=True)
        for student, listing in sorted(listings.items())
    }
    crowd = min(max(len(own) // 10, 4), 100)
    pairs, unusual = closest_pairs(own, crowd)
    return render(
        "similarity.html",
        title=title,
        students=len(own),
        crowd=crowd,
        min_share=MIN_SHARE,
        max_characters=MAX_CHARACTERS,
        pairs=[(pair, list(side_by_side(pair))) for pair in pairs[:SIDE_BY_SIDE]],
        rest=pairs[SIDE_BY_SIDE:],
    )


def source(listing: Listing, given: set[str]) -> str:
    """The code with the starter's lines emptied, but for those that open or close a docstring.

    It starts with a line 0, without which the lexer would drop leading blank lines.
    """
    lines = ["" if line.strip() in given and '"""' not in line else line for line in listing.lines]
    return "\n".join(["#", *lines])[:MAX_CHARACTERS]


def closest_pairs(own: dict[str, Hashes], crowd: int) -> tuple[list[Pair], dict[str, Hashes]]:
    """The pairs, closest first, and each student's fingerprints that 2 to `crowd` students have."""
    students, sizes = list(own), [len(hashes) for hashes in own.values()]
    pool = np.concatenate([np.empty(0, np.int64), *own.values()])
    owners = np.repeat(np.arange(len(students), dtype=np.int32), sizes)[np.argsort(pool)]
    pool.sort()
    pairs, unusual = set(), {}
    for one, (student, hashes) in enumerate(own.items()):
        starts, ends = np.searchsorted(pool, hashes), np.searchsorted(pool, hashes, "right")
        keep = (ends - starts > 1) & (ends - starts <= crowd)
        unusual[student] = hashes[keep]
        if keep.sum() < MIN_FINGERPRINTS:
            continue
        shared = np.bincount(
            np.concatenate([owners[a:b] for a, b in zip(starts[keep], ends[keep])])
        )
        shared[one] = 0
        other = int(shared.argmax())
        share = int(shared[other]) / max(min(sizes[one], sizes[other]), 1)
        if shared[other] >= MIN_FINGERPRINTS and share >= MIN_SHARE:
            pairs.add(Pair(share, (students[min(one, other)], students[max(one, other)])))
    return sorted(pairs, key=lambda pair: (-pair.share, pair.students)), unusual


def lines_within(code: str, slices: NDArray[Any]) -> Iterator[int]:
    """The lines that lie mostly inside the slices (rows of starts and ends), docstrings aside."""
    inside = np.zeros(len(code), bool)
    for start, end in slices.T:
        inside[start:end] = True
    end = code.index("\n")
    for line, text in enumerate(code.split("\n")[1:], 1):
        end += len(text) + 1
        text = text.lstrip()
        if text and '"""' not in text and inside[end - len(text) : end].mean() > 0.5:
            yield line
