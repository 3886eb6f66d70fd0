"""Gathering an edition's files in memory, and writing them whole or not at all."""

import shutil
from contextlib import ExitStack
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from grader.core import libraries
from grader.core.course import COURSE, ENGINE, Assignment, Course
from grader.core.errors import UserError
from grader.core.versions import hold_to_release

Files = dict[str, bytes]

PROJECT = """build-system = {{ requires = ["hatchling>=1.26"], build-backend = "hatchling.build" }}
tool.hatch.build = {{ packages = ["src/grader"], ignore-vcs = true }}
project.name = "eigengrade"
project.version = "{version}"
project.requires-python = ">=3.11"
project.dependencies = {needs}
project.scripts.grader = "grader.cli:main"
project.entry-points.pytest11.eigengrade = "grader.pytest_plugin"
"""


def read(prefix: str, *paths: Path) -> Files:
    """Files and folders, without caches and dot files."""
    files: Files = {}
    for path in paths:
        if path.name.startswith((".", "__pycache__")) or path.suffix == ".pyc":
            continue
        if path.is_symlink():
            raise UserError(f"{path} is a link, and could lead to a solution. Remove it.")
        name = prefix + path.name
        files |= read(f"{name}/", *path.iterdir()) if path.is_dir() else {name: path.read_bytes()}
    return files


def course_files(prefix: str, course: Course, assignment: Assignment) -> Files:
    """An assignment's public folder, what its course shares, and the course's language."""
    folder = assignment.public
    shared = [*folder.parent.glob("*.py"), *folder.parent.glob("*.po")]
    files = read(f"{prefix}assignments/", folder, *shared)
    if course.language:
        files[prefix + COURSE] = f'language = "{course.language}"\n'.encode()
    return files


def engine(assignments: list[Assignment]) -> Files:
    """The running engine as a project that pip installs, less the assignments that it came with."""
    needs = [each for each in metadata.requires("eigengrade") or [] if "extra ==" not in each]
    for each in assignments:
        hold_to_release(each)
        versions = libraries.installed(each.libraries)
        for name in versions.keys() - {"python"}:
            needs += [name, libraries.requirement(name, versions[name])]
    project = PROJECT.format(version=metadata.version("eigengrade"), needs=sorted(set(needs)))
    own = [path for path in ENGINE.iterdir() if path.name != "assignments"]
    return read("src/grader/", *own) | {"pyproject.toml": project.encode()}


def write(targets: dict[Path, Files]) -> None:
    """Each target is a new folder or zip. All are drafted before the first is moved into place."""
    with ExitStack() as stack:
        drafts = {}
        for path, files in targets.items():
            is_vacant = path.is_dir() and not any(path.iterdir()) and not path.samefile(".")
            if path.is_symlink() or (path.exists() and not is_vacant):
                raise UserError(f"{path} exists already. Remove it, or choose another --out.")
            near = next(folder for folder in path.absolute().parents if folder.exists())
            draft = Path(stack.enter_context(TemporaryDirectory(prefix=".", dir=near)), "draft")
            for name, data in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(data)
                (draft / name).chmod(0o755 if data.startswith(b"#!") else 0o644)
            is_zip = path.suffix.lower() == ".zip"
            drafts[path] = Path(shutil.make_archive(str(draft), "zip", draft)) if is_zip else draft
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                path.rmdir()
            draft.rename(path)
