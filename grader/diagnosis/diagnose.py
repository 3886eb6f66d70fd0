"""From a function's answers on the public cases to the causes of what is wrong with them."""

from typing import Any

import numpy as np

from grader.diagnosis import catalogue, form, structure
from grader.diagnosis.catalogue import Outcomes, Suspect
from grader.diagnosis.finding import Cause


def from_answers(outcomes: Outcomes, suspects: list[Suspect]) -> list[Cause]:
    """Known mistakes first, then exact relations for the entries that those leave unexplained."""
    answers = {case: got for case, got in outcomes.items() if not isinstance(got, Exception)}
    wrong = {key for case, got in answers.items() for key in catalogue.wrong_keys(got, case)}
    named = catalogue.known(suspects, wrong, outcomes)
    causes = [suspect.cause for suspect in named]
    if not named and (cause := form.wrong_container(answers) or form.placeholder(answers)):
        return [cause]
    left = wrong.difference(*(suspect.keys for suspect in named))
    while left and not form.wrong_container(answers):
        key = min(left)
        if cause := form.wrong_entry(key, answers) or _related(key, answers):
            causes.append(cause)
        elif two := _two_at_once(key, answers, outcomes, suspects):
            causes += two[0]
            left -= two[1]
        left.discard(key)
    return list(dict.fromkeys(causes))


def from_symptoms(outcomes: Outcomes) -> list[Cause]:
    """For when nothing exact was found: a wrong shape, NaN, or one kind of input that fails."""
    answers = {case: got for case, got in outcomes.items() if not isinstance(got, Exception)}
    wrong = {key for case, got in answers.items() for key in catalogue.wrong_keys(got, case)}
    return [cause for key in sorted(wrong) if (cause := form.symptom(key, answers))][:1]


def scope(outcomes: Outcomes) -> list[Cause]:
    """The one special kind of input on which it fails, if there is just one."""
    failing = {case.group: case for case, got in outcomes.items() if catalogue.is_wrong(got, case)}
    general = next(iter(outcomes)).group
    if len(failing) != 1 or general in failing:
        return []
    (case,) = failing.values()
    return [Cause(f"fails when {case.about}", f"It goes wrong only when {case.about}.")]


def _related(key: str, answers: dict[Any, Any]) -> Cause | None:
    pairs = list(catalogue.pairs(key, answers, {case: case.answers for case in answers}))
    found = structure.relation(pairs)
    return found and Cause(f"{key} {found.label}".strip(), f"{form.subject(key)} {found.text}.")


def _two_at_once(
    key: str, answers: dict[Any, Any], outcomes: Outcomes, suspects: list[Suspect]
) -> tuple[list[Cause], set[str]] | None:
    """A known mistake whose answers bear an exact relation to the student's."""
    if len(answers) < len(outcomes) or _is_whole(key, answers):
        return None
    for suspect in suspects:
        if key not in suspect.keys:
            continue
        causes = [suspect.cause]
        for each in sorted(suspect.keys):
            if suspect.matches(each, outcomes):
                continue
            found = structure.relation(suspect.pairs(each, outcomes), strict=True)
            if found is None:
                break
            text = f"Apart from that, {form.subject(each).replace('The', 'the')} {found.text}."
            causes.append(Cause(f"{each} {found.label}".strip(), text))
        else:
            return causes, suspect.keys
    return None


def _is_whole(key: str, answers: dict[Any, Any]) -> bool:
    """Counts and indices agree by chance too often to build a story of two mistakes on."""
    want = next(iter(answers)).answers[0]
    return np.asarray(want[key] if key else want).dtype.kind == "i"
