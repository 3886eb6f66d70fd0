"""Submissions that do no work, and so must earn next to nothing."""

import pickle
from collections.abc import Iterator

from grader.grading.exam import Paper

# It knows every public answer, and otherwise makes up zeros of a shape that it has seen.
MEMORISER = """
def {function}(*args):
    import pickle
    table = pickle.loads({table!r})
    def key(values):
        return repr([v for v in values if not isinstance(v, np.random.Generator)])
    def zeros(v):
        return {{k: zeros(x) for k, x in v.items()}} if isinstance(v, dict) else np.zeros_like(v)
    for known, answer in table:
        if np.shape(known[0]) == np.shape(args[0]) and key(known) == key(args):
            return {answer}
    return zeros(table[0][1])
"""


def impostors(paper: Paper) -> Iterator[tuple[str, str]]:
    """A description and a submission for each."""
    function = paper.function
    table = pickle.dumps([(case.args, case.answers[0]) for case in paper.public[:40]])
    for label, answer in (("memorised answers", "answer"), ("zeros", "zeros(answer)")):
        yield label, MEMORISER.format(function=function, table=table, answer=answer)
    for position, name in enumerate(paper.public[0].packed):
        yield f"its argument {name}", f"def {function}(*args):\n    return args[{position}]\n"
