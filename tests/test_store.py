"""The store: its format, its lock, and what it keeps of several downloads."""

import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.core.errors import UserError
from grader.core.record import Graded, Listing, Result
from grader.intake.download import read_download
from grader.staff.collect import collect
from grader.staff.publish import publish
from grader.staff.store import STORE, open_graded, open_store

SAMPLE = Path(__file__).parent / "format1"
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and rlimits")


def run_sql(folder, script):
    with closing(sqlite3.connect(folder / STORE)) as db:
        db.executescript(script)


@pytest.fixture
def sample(tmp_path):
    run_sql(tmp_path, (SAMPLE / "store.sql").read_text("utf-8"))
    shutil.copy(SAMPLE / "overrides.json", tmp_path)
    return tmp_path


def take(store, files, pattern=None, zone=UTC, force=False):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        with read_download(Path(folder), pattern, None, zone) as download:
            return collect(store, download.attempts, None, force)


def work(store):
    return {s: b"".join(store.files(e.digest).values()) for s, e in store.entries().items()}


def test_format_1_opens(sample):
    with open_graded(sample) as store:
        first, second, third = publish(store).results.submissions
        assert store.files(first.digest) == {"hw.py": b"# s001 4.0 4.0"}
        assert store.listing(first.digest).lines == ["pass"]
    assert (first.name, first.score, second.score, third.score) == ("甲", 8, 6.5, None)
    assert first.submitted == datetime(2025, 3, 14, 23, 59, tzinfo=UTC)
    assert not second.overrides[0].stale


def test_newer_formats_are_refused_untouched(sample):
    (sample / "overrides.json").write_text('{"format": 2, "rules": []}')
    with pytest.raises(UserError, match="overrides.json has format 2"), open_graded(sample) as s:
        publish(s)
    run_sql(sample, "PRAGMA user_version = 2")
    before = (sample / STORE).read_bytes()
    with pytest.raises(UserError, match="sqlite3 has format 2"), open_store(sample):
        pass
    assert (sample / STORE).read_bytes() == before


def test_a_file_that_is_not_our_store_is_refused(tmp_path):
    run_sql(tmp_path, "CREATE TABLE notes (text)")
    with pytest.raises(UserError, match="another program"), open_store(tmp_path):
        pass
    (tmp_path / STORE).write_text("notes " * 100)
    with pytest.raises(UserError, match="not a database"), open_store(tmp_path):
        pass
    assert (tmp_path / STORE).read_text() == "notes " * 100


def test_a_result_is_current_only_with_a_score_and_under_its_key(tmp_path):
    with open_store(tmp_path) as store:
        store.state.key = "first"
        store.put_result("a", Graded(Result("s001", "graded", 0.0, 10, {}), Listing()))
        store.put_result("b", Graded(Result("s002", "needs attention", None, 10, {}), Listing()))
        assert store.current() == {"a"}
        store.state.key = "second"
        assert store.current() == set()


@linux
def test_the_lock_ends_with_its_process_though_a_fork_lives_on(tmp_path):
    script = """if True:
        import os, pathlib, sys
        from grader.staff.store import Entry, open_store
        with open_store(pathlib.Path(sys.argv[1])) as store:
            store.put_entry(Entry("s001", "s001.py"))
            if os.fork() == 0:
                print(flush=True)
            sys.stdin.read()
            os._exit(0)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(UserError, match="Another run"), open_store(tmp_path):
            pass
        holder.kill()
        holder.wait()
        with open_store(tmp_path) as store:
            assert list(store.entries()) == ["s001"]


@linux
@pytest.mark.parametrize("action", ["store.put_files({'a': big})", "write(folder / 'page', big)"])
def test_a_full_disk_loses_nothing_and_leaves_no_half_file(sample, action):
    (sample / "page").write_text("as it was")
    script = f"""if True:
        import pathlib, resource, sys
        from grader.staff.publish import write
        from grader.staff.store import Entry, open_store
        folder, big = pathlib.Path(sys.argv[1]), bytes(500_000)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        with open_store(folder) as store:
            store.put_entry(Entry("s004", "s004.py"))
            {action}
    """
    run = subprocess.run([sys.executable, "-c", script, sample], capture_output=True, text=True)
    assert "UserError" in run.stderr.splitlines()[-1]
    assert (sample / "page").read_text() == "as it was"
    assert not list(sample.glob("*partial"))
    with open_graded(sample) as store:
        assert [r.score for r in publish(store).results.submissions] == [8, 6.5, None, None]


def test_late_work_adds_to_the_class_and_an_old_download_does_not_undo_it(tmp_path):
    first = {"a_101_9001_hw.py": "early", "b_102_9002_hw.py": "only"}
    with open_store(tmp_path) as store:
        take(store, first)
        take(store, {"a_LATE_101_9003_hw.py": "late"})
        assert take(store, first) == ["101"]
        assert work(store) == {"101": b"late", "102": b"only"}
        assert [entry.late for entry in store.entries().values()] == [True, False]
        take(store, first, force=True)
        assert work(store) == {"101": b"early", "102": b"only"}


def test_a_new_pattern_renames_and_does_not_duplicate(tmp_path):
    with open_store(tmp_path) as store:
        take(store, {"hw-s001.py": "x"})
        take(store, {"hw-s001.py": "x"}, pattern=r"hw-(?P<student>s\d+)")
        assert work(store) == {"s001": b"x"}


def test_an_lms_time_is_stored_as_its_clock_read(tmp_path):
    with open_store(tmp_path) as store:
        take(store, {"hw_s001_attempt_2025-03-14-23-00-00_a.py": "x"}, zone=ZoneInfo("Asia/Tokyo"))
        assert store.entries()["s001"].submitted == datetime(2025, 3, 14, 23)


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.lists(st.dictionaries(st.integers(1, 4), st.integers(10, 28), min_size=1), max_size=4))
def test_the_latest_attempt_counts_in_any_order_of_downloads(downloads):
    with tempfile.TemporaryDirectory() as folder, open_store(Path(folder)) as store:
        for days in downloads:
            name = "hw_s00{}_attempt_2025-03-{}-12-00-00_a.py"
            take(store, {name.format(n, day): str(day) for n, day in days.items()})
        latest = {n: max(d.get(n, 0) for d in downloads) for days in downloads for n in days}
        assert work(store) == {f"s00{n}": str(day).encode() for n, day in latest.items()}
