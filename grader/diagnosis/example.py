"""The smallest public input that a function gets wrong, written out with what was expected."""

from typing import Any

import numpy as np

from grader.core.compare import nearest, parts
from grader.core.messages import join, msg
from grader.diagnosis.catalogue import Outcomes, is_wrong, wrong_keys

MAX_ENTRIES, MAX_CHARACTERS, WIDTH = 60, 700, 88


def smallest_failure(outcomes: Outcomes) -> str | None:
    failing = [case for case, got in outcomes.items() if is_wrong(got, case)]
    if not failing:
        return None
    case = min(failing, key=lambda each: sum(map(len, each.packed.values())))
    got, rows = outcomes[case], [msg("Case {name}:", name=case.name)]
    for name, value in zip(case.packed, case.args):
        rows += [
            _row(f"{name}[{key!r}]" if key else name, each) for key, each in parts(value).items()
        ]
    has_raised = isinstance(got, Exception)
    want = case.answers[0] if has_raised else nearest(got, case.answers, case)
    for key in list(parts(want)) if has_raised else sorted(wrong_keys(got, case)):
        entry = f"[{key!r}]" if key else ""
        rows.append(_row(f"expected{entry}", parts(want)[key]))
        if isinstance(own := None if has_raised else parts(got).get(key), np.ndarray):
            rows.append(_row(f"yours{entry}", own))
    return join("\n", rows)


def _row(name: str, value: Any) -> str:
    start = f"{name} = "
    if isinstance(value, np.ndarray):
        text = np.array2string(value, WIDTH, 4, separator=", ", prefix=start, threshold=MAX_ENTRIES)
    elif isinstance(value, float):
        text = f"{value:.6g}"
    else:
        text = msg("a random generator") if isinstance(value, np.random.Generator) else repr(value)
    return start + (text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS]} ...")
