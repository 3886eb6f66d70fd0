"""The students' commands and an unconfined batch, as installed on Windows.

`make windows` runs this under Wine. On Windows itself: `pytest tests/on_windows.py`.
"""

import _winapi
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from jupyter_client.manager import run_kernel

NAME = "pca_spectrum"
COURSE = next(path for path in Path(__file__).parents if (path / "solutions").is_dir())
SOLUTION = (COURSE / "solutions" / NAME / "solution.py").read_text("utf-8")
SLIP = SOLUTION.replace("/ len(X)", "/ (len(X) - 1)")
PYTEST = (sys.executable, "-m", "pytest", "-q")
LOOP = "\n\ndef k_by_gap(eigvals):\n    while True:\n        pass\n"
BANK = '''"""账户"""
import numpy as np


class Account:
    def __init__(self):
        self.moves = []

    def pay(self, amount):
        if amount < 0:
            raise ValueError("金额不能为负")
        self.moves.append(amount)


def scores(path):
    return np.loadtxt(path, delimiter=",", encoding="utf-8").mean(axis=0)
'''
BANK_TESTS = """import pytest
from bank import Account, scores


def test_pay():
    account = Account()
    account.pay(3)
    assert account.moves == [3]


def test_refuses():
    with pytest.raises(ValueError, match="金额"):
        Account().pay(-1)


def test_scores():
    assert scores("data/成绩.csv") == pytest.approx([2, 3])
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "我的 作业").mkdir()
    monkeypatch.chdir(folder)
    return folder


def run(*words, code=0, encoding="gbk", **options):
    """Through a pipe, Python writes in the system's code page."""
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    options = {"input": ""} | options
    done = subprocess.run(words, capture_output=True, encoding=encoding, env=environment, **options)
    said = done.stdout + done.stderr
    assert done.returncode == code, said
    assert "Traceback" not in done.stderr, said
    return said


def write(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding)


def grade(name, course, *options):
    run("grader", "grade", name, "class", "--out", "out", "--course", course, "--unconfined", *options)  # fmt: skip
    results = json.loads(Path("out/results.json").read_bytes())
    return {each["student"]: each["score"] for each in results["submissions"]}


def test_start_check_and_run():
    assert NAME in run("grader", "list")
    run("grader", "start", NAME)
    assert "<math" in Path(f"{NAME}.html").read_text("utf-8")
    assert run("grader", "check", f"{NAME}.py", code=1).count("not attempted") == 5
    write(f"{NAME}.py", SOLUTION, "utf-8-sig")
    assert "20/20" in run("grader", "check", f"{NAME}.py")
    assert "9.141" in run("grader", "run", f"{NAME}.py")
    assert Path(f"my_{NAME}.png").read_bytes().startswith(b"\x89PNG")
    assert "passed" in run(*PYTEST)


@pytest.mark.parametrize("encoding", ["gbk", "cp1252"])
def test_feedback_in_a_code_page(encoding):
    write("作业.py", SLIP)
    said = run("grader", "check", "作业.py", code=1, encoding=encoding)
    assert "n - 1" in said
    assert "17/20" in said


def test_json_chinese_and_the_debugger():
    write("作业.py", SLIP)
    report = json.loads(run("grader", "check", "作业.py", "--json", code=1))
    assert (report["score"], report["file"]) == (17, "作业.py")
    assert "方差" in run("grader", "check", "作业.py", "--lang", "zh", code=1)
    assert "(Pdb) 444" in run("grader", "check", "作业.py", "--pdb", code=1, input="p X.shape[1] * 111\nq\n")  # fmt: skip


def test_in_a_virtual_environment():
    """Its python.exe only starts the real one, so a worker is two processes."""
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
    write("loop.py", SOLUTION + LOOP)
    said = run("venv\\Scripts\\python.exe", "-m", "grader", "check", "loop.py", code=1)
    assert "timed out" in said
    assert "18/20" in said


def test_the_notebook():
    run("grader", "start", NAME, "--notebook")
    notebook = json.loads(Path(f"{NAME}.ipynb").read_bytes())
    own = {code.partition("(")[0]: f"def {code}" for code in SOLUTION.split("\n\n\ndef ")[1:]}
    messages = []
    with run_kernel(startup_timeout=300) as kernel:
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code" and not cell["id"].startswith("check-"):
                code = own.get(cell["id"], cell["source"])
                kernel.execute_interactive(code, output_hook=messages.append)
    *_, figure, score = (m["content"]["data"] for m in messages if m["msg_type"] == "display_data")
    assert "image/png" in figure
    assert "20/20" in score["text/html"]


def test_a_batch():
    crash = "\n\ndef k_by_gap(eigvals):\n    import os\n    os._exit(3)\n"
    for student, text in enumerate([SOLUTION, SLIP, SOLUTION + LOOP, SOLUTION + crash], 1):
        write(f"class/s00{student}.py", text)
    refusal = run("grader", "grade", NAME, "class", "--out", "out", "--course", COURSE, code=2)
    assert refusal.index("WSL2") < refusal.index("--unconfined")
    assert grade(NAME, COURSE, "--jobs", "70") == {"s001": 20, "s002": 17, "s003": 18, "s004": 18}
    write("class/s002.py", SOLUTION)
    assert grade(NAME, COURSE)["s002"] == 20
    assert "20" in Path("out/feedback/s002.html").read_text("utf-8")


def test_an_imported_assignment():
    write("bank.py", BANK)
    write("test_bank.py", BANK_TESTS)
    write("data/成绩.csv", "1,2\n3,4\n")
    run("grader", "import", "bank", "bank.py", "test_bank.py", "--course", "course")
    run("grader", "start", "bank", "--into", "work", "--course", "course")
    assert "not attempted" in run("grader", "check", "work/bank.py", "--course", "course", code=1)
    write("work/bank.py", BANK)
    run("grader", "check", "work/bank.py", "--course", "course")
    assert "3 passed" in run(*PYTEST, cwd="work")
    write("class/s001.py", BANK)
    write("class/s002.py", BANK.replace("axis=0", "axis=1"))
    scores = grade("bank", "course")
    assert scores["s001"] > scores["s002"] > 0
    run("grader", "release", "bank", "--out", "bank.zip", "--course", "course")


def test_a_worker_ends_with_its_terminal(folder):
    """The sum keeps the interpreter's lock for a minute or so, so only the system can end it."""
    mark = folder / "pid"
    body = f"import os; open({str(mark)!r}, 'w').write(str(os.getpid())); sum(range(2 * 10**9))"
    write("slow.py", f"{SOLUTION}\n\ndef k_by_gap(eigvals):\n    {body}\n")
    words = [sys.executable, "-m", "grader", "check", "slow.py", "-f", "k_by_gap"]
    with subprocess.Popen(words, stdin=subprocess.DEVNULL) as process:
        while not (mark.exists() and mark.read_text()):
            assert process.poll() is None
            time.sleep(0.05)
        worker = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, int(mark.read_text()))
        process.kill()
    assert _winapi.WaitForSingleObject(worker, 5000) == _winapi.WAIT_OBJECT_0
