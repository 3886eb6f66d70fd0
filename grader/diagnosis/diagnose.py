"""From a function's answers on the public cases to the causes of what is wrong with them."""

import numpy as np

from grader.diagnosis import catalogue, form, structure
from grader.diagnosis.catalogue import Outcomes, Suspect
from grader.diagnosis.finding import Cause


def from_answers(outcomes: Outcomes, suspects: list[Suspect]) -> list[Cause]:
    """Known mistakes first, then exact relations for the entries that those leave unexplained."""
    answers = _answers(outcomes)
    wrong = _wrong_keys(answers)
    named = catalogue.known(suspects, wrong, outcomes)
    if not named and len(answers) < len(outcomes):
        named = _known_on_part(answers, suspects)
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
    causes = list(dict.fromkeys(causes))
    return causes or _in_one_branch(answers, suspects) or _beside_one_group(outcomes, suspects)


def _known_on_part(part: Outcomes, suspects: list[Suspect]) -> list[Suspect]:
    """Known mistakes that fit some of the cases, where a second mistake spoils the others."""
    if len(part) < structure.MIN_EVIDENCE:
        return []
    wrong = {key for key in _wrong_keys(_answers(part)) if not _is_whole(key, part)}
    return catalogue.known([each for each in suspects if not each.erratic], wrong, part)


def _in_one_branch(answers: Outcomes, suspects: list[Suspect]) -> list[Cause]:
    """Right on some inputs, and on all the others just what one known mistake gives."""
    failing = {case: got for case, got in answers.items() if catalogue.is_wrong(got, case)}
    wrong = _wrong_keys(failing)
    if len(failing) < 2 or any(_is_whole(key, failing) for key in wrong):
        return []
    fitting = {
        suspect.cause
        for suspect in suspects
        if not suspect.erratic and all(suspect.matches(key, failing) for key in wrong)
    }
    if len(fitting) != 1:
        return []
    return [Cause(label, f"{text} This happens on some inputs only.") for label, text in fitting]


def _beside_one_group(outcomes: Outcomes, suspects: list[Suspect]) -> list[Cause]:
    for group in list(dict.fromkeys(case.group for case in outcomes))[1:]:
        rest = {case: got for case, got in outcomes.items() if case.group != group}
        if named := _known_on_part(rest, suspects):
            return [suspect.cause for suspect in named]
    return []


def from_symptoms(outcomes: Outcomes) -> list[Cause]:
    """For when nothing exact was found: a wrong shape, NaN, or one kind of input that fails."""
    answers = _answers(outcomes)
    wrong = _wrong_keys(answers)
    return [cause for key in sorted(wrong) if (cause := form.symptom(key, answers))][:1]


def scope(outcomes: Outcomes) -> list[Cause]:
    """The one special kind of input on which it fails, if there is just one."""
    failing = {case.group: case for case, got in outcomes.items() if catalogue.is_wrong(got, case)}
    general = next(iter(outcomes)).group
    if len(failing) != 1 or general in failing:
        return []
    (case,) = failing.values()
    return [Cause(f"fails when {case.about}", f"It goes wrong only when {case.about}.")]


def _answers(outcomes: Outcomes) -> Outcomes:
    return {case: got for case, got in outcomes.items() if not isinstance(got, Exception)}


def _wrong_keys(answers: Outcomes) -> set[str]:
    return {key for case, got in answers.items() for key in catalogue.wrong_keys(got, case)}


def _related(key: str, answers: Outcomes) -> Cause | None:
    pairs = list(catalogue.pairs(key, answers, {case: case.answers for case in answers}))
    found = structure.relation(pairs)
    return found and Cause(f"{key} {found.label}".strip(), f"{form.subject(key)} {found.text}.")


def _two_at_once(
    key: str, answers: Outcomes, outcomes: Outcomes, suspects: list[Suspect]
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


def _is_whole(key: str, answers: Outcomes) -> bool:
    """Counts and indices agree by chance too often to build a story of two mistakes on."""
    want = next(iter(answers)).answers[0]
    return np.asarray(want[key] if key else want).dtype.kind == "i"
