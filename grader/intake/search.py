"""Finding a roster's ids, names and teams in text, however they are spelt."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, reduce
from itertools import permutations

from grader.intake.names import EXERCISE, FILLER, HAN, is_chinese_name
from grader.intake.roster import Person, Roster

WORD = re.compile(rf"[{HAN}]|\d+|[^\W\d_{HAN}]+")
IS_HAN = re.compile(f"[{HAN}]")
LONGEST = 10  # The most words in an id or a name.
OWN = ("number", "org", "username", "email", "unknown", "lms")

People = set[int]
Index = dict[str, People]


@dataclass
class Clues:
    ids: list[People] = field(default_factory=list)
    names: list[People] = field(default_factory=list)
    teams: list[People] = field(default_factory=list)
    # A name in pinyin, or inside a longer word. It can confirm or contradict, but proves nothing.
    hints: list[People] = field(default_factory=list)
    # Whom the names of the files inside fit.
    files: list[People] = field(default_factory=list)
    # Those worth showing to staff, and no more.
    near: People = field(default_factory=set)


class Directory:
    """People are known by their place on the roster."""

    def __init__(self, roster: Roster) -> None:
        self.roster, self.people = roster, roster.people
        self._exact: Index = defaultdict(set)
        self._ids: dict[str, Index] = defaultdict(lambda: defaultdict(set))
        self._names: Index = defaultdict(set)
        self._sounds: Index = defaultdict(set)
        self._teams: Index = defaultdict(set)
        for at, person in enumerate(self.people):
            for kind, each in person.ids:
                self._ids[kind][each.casefold()].add(at)
                if kind in OWN:
                    self._exact[each].add(at)
                    self._ids["own"][key(each)].add(at)
                    if re.fullmatch(r"[^\d@]+[ ,][^\d@]+", each):  # GitHub's may be a name.
                        self._add_name(each, at)
            for name in _spellings(person.name or ""):
                self._add_name(name, at)
            if team := key(person.team or ""):
                for form in ("{}", "team{}", "group{}", "第{}组", "{}组", "小组{}"):
                    self._teams[form.format(team)].add(at)

    def _add_name(self, name: str, at: int) -> None:
        parts = words(name)
        if parts and all(map(IS_HAN.match, parts)):
            self._names["".join(parts)].add(at)
            # Moodle may put the given name first.
            turned = [*parts[1:], parts[0]]
            self._names["~" + "".join(turned)].add(at)
            for order in (parts, turned):
                self._sounds["".join(map(_latin, order))].add(at)
            return
        rotations = [tuple(parts[n:] + parts[:n]) for n in range(len(parts))]
        for each in permutations(parts) if 0 < len(parts) < 5 else rotations:
            self._names["".join(each)].add(at)
        if len(parts) > 2:  # Without the middle names.
            for each in permutations([parts[0], parts[1] if "," in name else parts[-1]]):
                self._sounds["".join(each)].add(at)

    def with_id(self, student: str) -> People:
        """Who has this id of the school's, exactly or else whatever its case and leading zeros."""
        return self._exact.get(student) or self._ids["own"].get(key(student), set())

    def with_lms_id(self, kind: str, student: str) -> People:
        return self._ids[kind].get(student.casefold(), set())

    def with_name(self, name: str) -> People:
        return self._names.get(key(name)) or self._names.get("~" + key(name), set())

    def search(self, text: str, strict: bool = False) -> Clues:
        """Every id, name and team in the text. `strict` leaves out those that any word could be."""
        text = unicodedata.normalize("NFKC", text)
        found = list(WORD.finditer(text))[:60]
        folded = [_fold(each[0]) for each in found]
        indexes = {"ids": self._ids["own"], "names": self._names, "hints": self._sounds}
        indexes |= {} if strict else {"teams": self._teams}
        hits = []
        for first in range(len(found)):
            run = ""
            for last in range(first, min(first + LONGEST, len(found))):
                run = _append(run, folded[last])
                joined = _unpadded(run)
                for what, index in indexes.items():
                    if joined in index:
                        hits.append((found[first].start(), found[last].end(), what, index[joined]))
        clues = Clues()
        for start, end, what, people in hits:
            if any(a <= start and end <= b and b - a > end - start for a, b, _, _ in hits):
                continue
            before, word, after = text[:start], text[start:end], text[end:]
            if strict and what == "ids" and not (len(word) > 3 and re.search(r"\d", word)):
                continue
            if strict and what == "names" and word.isascii() and word.isalpha() and len(word) < 6:
                continue
            if what == "teams" and len(word) < 3 and word.isascii() and (before or after):
                continue
            if not _stands_alone(before, word, after):
                what = "hints" if what == "names" else "near"
            if what == "near":
                clues.near |= people if len(word) > 2 else set()
            else:
                getattr(clues, what).append(
                    self._exact.get(word, people) if what == "ids" else people
                )
        return clues


def _stands_alone(before: str, word: str, after: str) -> bool:
    """Whether an id or a name is not just a part of a longer one, or the exercise's number."""
    is_apart = re.search(rf"(^|[^{HAN}]|{FILLER}|[班级业组一二三四五六七八九十])$", before)
    if IS_HAN.match(word) and not is_apart:
        return False
    if IS_HAN.match(word[-1]):
        return not IS_HAN.match(after) or bool(re.match(f"{FILLER}|的|第", after))
    beside = re.findall(r"([A-Z][a-z]+) $", before) + re.findall(r"^ ([A-Z][a-z]+)", after)
    if " " in word and any(
        not re.fullmatch(f"{EXERCISE}|final|copy|submission|solution", w, re.I) for w in beside
    ):
        return False
    if word.isdecimal() and len(word) < 5:
        glued = re.search(r"[A-Za-z(第]$", before) or re.match("[A-Za-z班级组次]", after)
        counted = len(word) < 3 and re.search(rf"(?<![a-z])({EXERCISE})[-_ ]?$", before, re.I)
        return not (glued or counted)
    if word[0].isdecimal() and re.search(r"(?<![A-Za-z])[A-Za-z]$", before):
        return False
    return not re.match(
        r"[A-Za-z](?![A-Za-z])" if word[-1].isdecimal() else r"\d{1,4}(?!\d)", after
    )


def _spellings(name: str) -> set[str]:
    """A list may give a name in two scripts, or with a remark in brackets."""
    first, *rest = re.split(rf"[(（]|(?<=[{HAN}]) +(?=[A-Za-z])|(?<=[a-z]) +(?=[{HAN}])", name)
    others = [each for each in rest if " " in each or is_chinese_name(each.strip(")）"))]
    return {name, first, *(others if IS_HAN.search(name) else [])}


def is_named(person: Person, name: str) -> bool:
    """One name holds every word of the other, in Latin letters."""
    ours, theirs = ([_latin(word) for word in words(each)] for each in (person.name or "", name))
    pairs = ((ours, theirs), (theirs, ours))
    return (
        any(len(a) > 1 and all(word in "".join(b) for word in a) for a, b in pairs)
        or ours == theirs
    )


def words(text: str) -> list[str]:
    return [_fold(word) for word in WORD.findall(unicodedata.normalize("NFKC", text))]


def key(text: str) -> str:
    """Equal for spellings that differ in case, accents, punctuation or leading zeros."""
    return _unpadded(reduce(_append, words(text), ""))


def _append(run: str, word: str) -> str:
    """Two numbers stay two."""
    return f"{run}-{word}" if word.isdecimal() and run[-1:].isdecimal() else run + word


def _unpadded(run: str) -> str:
    return run.lstrip("0") or run if run.isdecimal() else run


def _fold(word: str) -> str:
    return word if IS_HAN.match(word) else _latin(word)


def _latin(word: str) -> str:
    return word.lower() if word.isascii() else _transliterate(word)


@cache
def _transliterate(word: str) -> str:
    from anyascii import anyascii

    return re.sub(r"\W", "", anyascii(word)).lower() or word
