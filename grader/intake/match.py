"""Whose a hand-in is: look for the roster's people in what the download says about it.

Each id or name that is found fits a set of people. The hand-in is credited only where exactly one
person, or one team, fits them all.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import permutations

from grader.intake.names import EXERCISE, FILLER, HAN, NUMBER, PERSON, Claim, is_chinese_name
from grader.intake.roster import Person, Roster, shape

WORD = re.compile(rf"[{HAN}]|\d+|[^\W\d_{HAN}]+")
IS_HAN = re.compile(f"[{HAN}]")
LONGEST = 10  # The most words in an id or a name.
OWN = ("number", "org", "username", "email", "unknown", "lms")

People = set[int]
Index = dict[str, People]


@dataclass(frozen=True)
class Match:
    """`people` are credited. If nobody is, `likely` has those whom some of the evidence fits."""

    people: list[Person] = field(default_factory=list)
    likely: list[Person] = field(default_factory=list)
    team: str | None = None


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


class Matcher:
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
            name = person.name or ""
            # A list may give a name in two scripts, or with a remark in brackets.
            halves = re.split(rf"[(（]|(?<=[{HAN}]) +(?=[A-Za-z])|(?<=[a-z]) +(?=[{HAN}])", name)
            for each in {
                name,
                halves[0],
                *(
                    h
                    for h in halves[1:]
                    if IS_HAN.search(name) and (" " in h or is_chinese_name(h.strip(")）")))
                ),
            }:
                self._add_name(each, at)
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

    def match(self, claim: Claim, files: Iterable[str] = ()) -> Match:
        """`files` are the student's own names for what they handed in."""
        if claim.kind == "text":
            clues = self._typed(claim)
        elif claim.kind == "own":
            clues = self._own(claim)
        else:
            clues = self._lms(claim)
            known = self.with_lms_id(claim.kind, claim.student)
            if known or clues.teams:
                return self._verdict(claim, clues)
        if not (claim.kind == "own" and clues.ids):
            inner = [self._search(file, strict=True) for file in files]
            if inside := set[int]().union(*(fit for c in inner for fit in c.ids + c.names)):
                # Where a number and a name agree in one file's name, they mean one person.
                agreed = [set.intersection(*c.ids, *c.names) for c in inner if c.ids + c.names]
                clues.files.append(set[int]().union(*agreed) if all(agreed) else inside)
        return self._verdict(claim, clues)

    def _typed(self, claim: Claim) -> Clues:
        for login in (*claim.logins, claim.text):
            if found := self.with_lms_id("github", login):
                return Clues(ids=[found])
        for login in claim.logins:
            if (team := self._teams.get(key(login))) and self._ids["github"]:
                return Clues(teams=[team])
        if exact := self._exact.get(claim.text):
            return Clues(ids=[exact])
        clues = self._search(claim.text)
        teams = {self.people[min(each)].team or "" for each in clues.teams}
        rest = re.sub("|".join(map(re.escape, teams)), "_", claim.text, flags=re.I)
        if teams and not clues.ids + clues.names and _names_a_person(rest):
            # A stranger's name beside a section's is not the section's work.
            clues.near, clues.teams = set[int]().union(*clues.teams), []
        for kind in ("canvas", "moodle", "github"):
            clues.near.update(
                *(self.with_lms_id(kind, w) for w in re.split(r"[-_ ]", claim.text) if len(w) > 2)
            )
        return clues

    def _own(self, claim: Claim) -> Clues:
        clues = Clues(
            ids=[found for id in (claim.student, *claim.ids) if (found := self.with_id(id))]
        )
        for email in claim.ids if not clues.ids else ():
            clues.hints += filter(None, [self.with_id(email.partition("@")[0])])
        clues.names += filter(
            None, [self._with_name(claim.name or ("" if clues.ids else claim.student))]
        )
        return clues

    def _lms(self, claim: Claim) -> Clues:
        name = claim.name or ""
        known = self.with_lms_id(claim.kind, claim.student)
        if team := self._teams.get(key(name)):
            # Canvas numbers a team's files by one of its members, and Moodle by the team.
            return Clues(ids=[known] if known and claim.kind == "canvas" else [], teams=[team])
        found = self._search(name, strict=True)
        clues = Clues(found.ids, near=set[int]().union(*found.names, *found.hints))
        clues.ids += filter(None, [known, *map(self.with_id, claim.ids)])
        letters = re.sub(NUMBER, "", name)
        clues.names += filter(None, [self._with_name(name) or self._with_name(letters)])
        clues.hints += filter(None, [self._sounds.get(key(letters))])
        if by_hand := self.with_lms_id("lms", claim.student):
            clues.ids.append(by_hand)
        elif unknown := self.with_lms_id("unknown", claim.student):
            # It may as well be someone's student number, so the name has to bear it out.
            people = {at: self.people[at] for at in unknown}
            agree = {at for at, p in people.items() if p.name and is_named(p, name)}
            agree |= {at for at, p in people.items() if not p.name and p.student != claim.student}
            clues.ids += filter(None, [agree])
            clues.near |= unknown
        return clues

    def _with_name(self, name: str) -> People:
        return self._names.get(key(name)) or self._names.get("~" + key(name), set())

    def _search(self, text: str, strict: bool = False) -> Clues:
        """Every id, name and team in the text. `strict` leaves out those that any word could be."""
        text = unicodedata.normalize("NFKC", text)
        found = list(WORD.finditer(text))[:60]
        folded = [_fold(each[0]) for each in found]
        indexes = {"ids": self._ids["own"], "names": self._names, "hints": self._sounds}
        indexes |= {} if strict else {"teams": self._teams}
        hits = []
        for first in range(len(found)):
            for last in range(first, min(first + LONGEST, len(found))):
                joined = _join(folded[first : last + 1])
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

    def _verdict(self, claim: Claim, clues: Clues) -> Match:
        named = clues.ids + clues.names
        proofs = named + clues.files
        likely = set[int]().union(*proofs, *clues.teams, *clues.hints) or clues.near
        fits = likely.intersection(*proofs, *clues.teams, *clues.hints)
        teams = {self.people[at].team for at in likely}
        if len(teams) == 1 and (team := teams.pop()):
            # A team's name, or two of its members' ids or names, make it the team's work.
            if clues.teams and fits and (claim.kind != "text" or not named):
                return Match(self._listed(likely), team=team)
            is_pair = len(clues.ids) > 1 or len(clues.names) > 1
            if is_pair and not fits and claim.kind == "text" and self.is_listing_teams:
                return Match(self._listed(likely), team=team)
        if len(fits) == 1 and proofs and not self._objects(self.people[min(fits)], claim, clues):
            return Match(self._listed(fits))
        return Match(likely=self._listed(likely))

    @property
    def is_listing_teams(self) -> bool:
        """Moodle's worksheet has a status where it has no team, and its downloads name teams."""
        return self.roster.worksheet is None

    def _objects(self, person: Person, claim: Claim, clues: Clues) -> bool:
        """Whether the claim also has an id or a name that cannot be this person's."""
        kind = "github" if claim.logins and not clues.ids else claim.kind
        theirs = [each for its, each in person.ids if its == kind]
        if theirs and claim.student not in theirs:
            return True
        name = claim.name or ""
        if claim.kind == "moodle" and theirs and name and person.name:
            # A team's number is no participant's, and its name gives it away.
            blind = self.roster.worksheet and key(self.roster.worksheet.word) == key(name)
            return not (blind or is_named(person, name))
        if not clues.ids + clues.names + clues.hints:
            # Only a file's name speaks for them, and it may be a classmate's file.
            is_comparable = name and bool(IS_HAN.search(name)) == bool(
                IS_HAN.search(person.name or "")
            )
            if (is_comparable and person.name and not is_named(person, name)) or _names_a_person(
                claim.text
            ):
                return True
        if claim.kind not in ("text", "own"):
            return not clues.ids and _has_other_number(person, name)
        if not clues.ids:
            return _has_other_number(person, claim.text or claim.student)
        if not (name and person.name) or clues.names and claim.kind == "own":
            return False
        if IS_HAN.match(name) and IS_HAN.match(person.name):
            is_a_name = claim.kind == "own" or is_chinese_name(name)
            return is_a_name and name != key(person.name) and not clues.names
        is_comparable = claim.kind == "own" and not IS_HAN.search(name + person.name)
        return is_comparable and not any(word in key(person.name) for word in words(name))

    def _listed(self, people: People) -> list[Person]:
        return [self.people[at] for at in sorted(people)]


def _stands_alone(before: str, word: str, after: str) -> bool:
    """Whether an id or a name is not just a part of a longer one, or the exercise's number."""
    is_apart = re.search(rf"(^|[^{HAN}]|{FILLER}|[班级业组一二三四五六七八九十])$", before)
    if IS_HAN.match(word) and not is_apart:
        return False
    if IS_HAN.match(word[-1]):
        return not IS_HAN.match(after) or bool(re.match(f"{FILLER}|的|第", after))
    beside = re.findall(r"([A-Z][a-z]+) $", before) + re.findall(r"^ ([A-Z][a-z]+)", after)
    if " " in word and any(not re.fullmatch(f"{EXERCISE}|final|copy", w, re.I) for w in beside):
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


def _names_a_person(text: str) -> bool:
    rest = re.sub(rf"(?i)\b(team|group|final|{EXERCISE}) ?\w*", "_", text)
    has_name = any(map(is_chinese_name, re.findall(PERSON, rest)))
    return has_name or bool(re.search(r"\d{7}|[A-Z][a-z]+ [A-Z][a-z]+", rest))


def _has_other_number(person: Person, text: str) -> bool:
    """A name never outweighs a student number that is someone else's, who may be a namesake."""
    own = [each for kind, each in person.ids if kind in OWN and re.search(r"\d\d", each)]
    # A date is taken for one unless the ids start with its year.
    dates = r"(?<!\d)(20\d\d)[-_.]?(0[1-9]|1[0-2])[-_.]?[0-3]\d(?!\d)"
    text = re.sub(dates, lambda m: m[0] if any(e.startswith(m[1]) for e in own) else " ", text)
    long = any(re.fullmatch(NUMBER, each) for each in own)
    return any(
        shape(each) in map(shape, own) or (long and re.fullmatch(r"\D*\d{7,}\D?", each))
        for each in (*re.findall(r"[A-Za-z]*\d+", text), *re.findall(r"\d+", text))
    )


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
    return _join(words(text))


def _join(parts: list[str]) -> str:
    if len(parts) == 1:
        return parts[0].lstrip("0") or parts[0]
    # Two numbers stay two.
    pairs = zip(["", *parts], parts)
    return "".join(f"-{b}" if a.isdecimal() and b.isdecimal() else b for a, b in pairs)


def _fold(word: str) -> str:
    return word if IS_HAN.match(word) else _latin(word)


def _latin(word: str) -> str:
    return word.lower() if word.isascii() else _transliterate(word)


@cache
def _transliterate(word: str) -> str:
    from anyascii import anyascii

    return re.sub(r"\W", "", anyascii(word)).lower() or word
