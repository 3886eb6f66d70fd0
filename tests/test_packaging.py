"""The wheel, the sdist and a git URL: what they hold, and that they work outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pytest

from grader.release.leaks import refuse_leaks

ROOT = Path(__file__).parents[1]
NAME = "pca_spectrum"


def run(*words, cwd=None, status=0):
    done = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree, solutions and tests included, as a repository with a built `dist/`."""
    clone = tmp_path_factory.mktemp("packaging") / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist", "demo"))
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add all"]):
        run(*git, *words)
    run(sys.executable, "-m", "build", "--no-isolation", clone)
    return clone


def install(source, folder):
    """A new environment that borrows this one's libraries, but not its link to the checkout."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = shutil.which("python", path=paths["scripts"])
    options = ["--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", *options, source)
    found = run(python, "-c", "import grader; print(grader.__file__)", cwd=folder)
    assert Path(found.strip()).is_relative_to(folder)
    return shutil.which("grader", path=paths["scripts"])


@pytest.fixture(scope="module")
def from_wheel(clone):
    return install(*clone.glob("dist/*.whl"), clone.parent / "wheel")


@pytest.fixture(scope="module")
def from_git(clone):
    return install(f"git+{clone.as_uri()}", clone.parent / "git")


def test_neither_wheel_nor_sdist_holds_a_secret(clone, course):
    with zipfile.ZipFile(*clone.glob("dist/*.whl")) as archive:
        wheel = {name: archive.read(name) for name in archive.namelist()}
    with tarfile.open(*clone.glob("dist/*.tar.gz")) as archive:
        sdist = {each.name.partition("/")[2]: archive.extractfile(each).read() for each in archive}
    assert {name.split("/")[0] for name in wheel if ".dist-info/" not in name} == {"grader"}
    assert f"grader/assignments/{NAME}/recorded.msgpack" in wheel
    for files in (wheel, sdist):
        staff = ("solution.py", "hidden.py", "mistakes.toml")
        named = [name for name in files if name.endswith(staff) or "solutions/" in name]
        assert [name for name in named if not name.startswith("grader/authoring/scaffold/")] == []
        refuse_leaks({f"src/{name}": data for name, data in files.items()}, course)


@pytest.mark.parametrize("installed", ["from_wheel", "from_git"])
def test_start_check_and_grade_outside_the_checkout(request, installed, solution, tmp_path):
    grader = request.getfixturevalue(installed)
    run(grader, "start", NAME, cwd=tmp_path)
    assert f"{NAME}: 0/20" in run(grader, "check", f"{NAME}.py", cwd=tmp_path, status=1)
    (tmp_path / "class").mkdir()
    (tmp_path / "class/s001.py").write_text(solution(), "utf-8")
    shutil.copy(tmp_path / f"{NAME}.py", tmp_path / "class/s002.py")
    assert f"{NAME}: 20/20" in run(grader, "check", "class/s001.py", cwd=tmp_path)
    for out, options in (("public", []), ("hidden", ["--course", ROOT, "--seed", 1])):
        run(grader, "grade", NAME, "class", "--out", out, "--jobs", 1, *options, cwd=tmp_path)
        results = json.loads((tmp_path / out / "results.json").read_bytes())
        assert [each["score"] for each in results["submissions"]] == [20, 0]
        assert results["seed"] == (1 if options else None)


def test_the_folder_that_was_installed_needs_no_naming(clone):
    grader = install(clone, clone.parent / "folder")
    solution = f"solutions/{NAME}/solution.py"
    assert f"{NAME}: 20/20" in run(grader, "check", "--hidden", solution, cwd=clone)


def test_a_wheel_releases_another_course(from_wheel, tmp_path):
    (course := tmp_path / "course").mkdir()
    run(from_wheel, "new", "toy", cwd=course)
    for kind in ("students", "nbgrader", "gradescope"):
        run(from_wheel, "release", "--course", course, "--for", kind, "--out", kind, cwd=tmp_path)
    assert (tmp_path / "nbgrader/source/toy/toy.ipynb").is_file()
    assert os.access(tmp_path / "gradescope/run_autograder", os.X_OK)
    assert not list(tmp_path.rglob(f"*{NAME}*"))
    student = install(tmp_path / "students", tmp_path / "venv")
    assert [line.split()[0] for line in run(student, "list", cwd=tmp_path).splitlines()] == ["toy"]
    shutil.copy(course / "solutions/toy/solution.py", tmp_path / "toy.py")
    assert "(public checks)" in run(student, "check", "toy.py", cwd=tmp_path)
