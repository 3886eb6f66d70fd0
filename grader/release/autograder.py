"""What Gradescope runs. A fault ends it early, which leaves the result of `run_autograder`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from grader.core.course import Course
from grader.core.errors import NotASubmission
from grader.core.language import say, speak, tr, translated
from grader.core.record import Submission
from grader.grading.grader import Grader, Setup
from grader.grading.pool import grade_all
from grader.intake.entries import list_folder, read_code
from grader.output.terminal import details
from grader.source.identify import read_answer
from grader.worker import confine


def results(root: Path) -> dict[str, Any]:
    """Students see a run of the public checks at once. The run that counts waits for publishing."""
    course = Course.find(root / "source/course")
    (assignment,) = course.assignments()
    speak(course.language or "en", assignment)
    try:
        submission = Submission("you", read_code(list(list_folder(root / "submission")), None))
        notes = read_answer(submission, assignment)[1].notes
    except NotASubmission as error:
        return {
            "tests": [],
            "output": tr("Not graded, so hand in again. {error}", error=str(error)),
        }
    tests, megabytes = [], min(assignment.settings.megabytes, 512)  # The container has 768.
    for seed in (None, int((root / "source/seed").read_bytes())):
        setup = Setup(assignment, seed, confine.available(), user="nobody", megabytes=megabytes)
        with Grader(setup) as grader:
            (graded,) = grade_all(grader, [submission], 1)
        if graded.result.score is None and seed is None:
            text = tr(
                "Not graded. This is not a zero: hand in again, or tell the staff. {problem}",
                problem=translated(graded.result).problem,
            )
            return {"tests": [], "output": text}
        if graded.result.score is None:
            sys.exit(graded.result.problem)
        for name, each in translated(graded.result).functions.items():
            lines = [tr(each.status), *details(assignment.name, name, each, graded.listing)]
            test = {"name": name, "score": each.score, "max_score": each.max_score}
            if seed is None:
                title = tr(
                    "{name}: {score:g}/{max_score:g} on the public checks",
                    name=name,
                    score=each.score,
                    max_score=each.max_score,
                )
                test = {"name": title, "score": 0, "max_score": 0}
            test["visibility"] = "visible" if seed is None else "after_published"
            test["status"] = "passed" if each.score == each.max_score else "failed"
            tests.append(test | {"output": click.unstyle("\n".join(lines))})
    return {"score": graded.result.score, "output": "\n".join(map(say, notes)), "tests": tests}


if __name__ == "__main__":
    shown = {"output_format": "text", "test_output_format": "text", "stdout_visibility": "hidden"}
    draft = Path(sys.argv[1], "results/draft.json")
    draft.write_text(json.dumps(results(Path(sys.argv[1])) | shown))
    draft.replace(draft.with_name("results.json"))
