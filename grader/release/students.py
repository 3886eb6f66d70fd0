"""The student edition: a project that pip installs, with a folder to work in per assignment."""

from pathlib import Path

from grader.core import versions
from grader.core.course import Assignment, Course
from grader.core.language import say, speaking
from grader.core.messages import msg
from grader.practice import start
from grader.release.files import Files, course_files, engine
from grader.release.leaks import refuse_leaks

README = msg("""Run `python -m pip install .` in this folder, with Python 3.11 or later. Then read an
assignment's handout, fill in its script or its notebook, and run `grader check FILE` on that.""")


def edition(course: Course, chosen: list[Assignment], out: Path, seed: int) -> dict[Path, Files]:
    files = project(course, chosen)
    for each in chosen:
        with speaking(course.language or "en", each):
            given = start.files(each, as_notebook=False) | start.files(each, as_notebook=True)
        files |= {f"{each.name}/{name}": data for name, data in given.items()}
    refuse_leaks(files, course)
    with speaking(course.language or "en"):
        return {out: files | {"README.md": say(README).encode()}}


def project(course: Course, chosen: list[Assignment]) -> Files:
    """What pip installs: the engine, with the public side of these assignments."""
    files = engine(chosen)
    for each in chosen:
        files |= course_files("src/grader/", course, each)
        files[f"src/grader/assignments/{each.name}/{versions.VERSIONS}"] = versions.to_release(each)
    return files
