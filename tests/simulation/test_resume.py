"""Interrupted runs, with real processes."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

import shadowcat as sc
from shadowcat.io import checkpoints
from shadowcat.io.checkpoints import Checkpoint
from shadowcat.io.results import read_results
from tests.support import overridden

# The command line, saving at every chance, and waiting part-way so that the test can strike there.
PAUSING = """
import signal, sys, time, pathlib
from shadowcat.cli.app import main
from shadowcat.io import checkpoints

signal.signal(signal.SIGINT, signal.default_int_handler)
checkpoints.SAVE_EVERY, add, rows = 0, checkpoints.Checkpoint.add, []

def pausing(self, name, packed):
    add(self, name, packed)
    rows.append(packed[1] if name == "examinees" else 0)
    if sum(rows) > 60 and not pathlib.Path("paused").exists():
        pathlib.Path("paused").touch()
        while not pathlib.Path("go").exists():
            time.sleep(0.02)

checkpoints.Checkpoint.add = pausing
main(sys.argv[1:])
"""


@pytest.fixture
def words(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pool.csv").write_text("id,b\n" + "".join(f"i{n},{n / 5 - 3:.1f}\n" for n in range(30)))
    (tmp_path / "study.toml").write_text('pool = "pool.csv"\nlength = 4\nexaminees = 300\nbatch_size = 8\n')
    return ["simulate", "--config", "study.toml", "--no-report", "--keep-shadow-tests"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(
    ("blow", "more"),
    [("ctrl-c", []), ("kill", ["--max-exposure", "0.3"]), ("worker", ["--max-exposure", "0.3"])],
)
def test_resuming_gives_the_same_bytes(cli, words, tmp_path, blow, more):
    words = [*words, *more]
    command = [sys.executable, "-c", PAUSING, *words, "--workers", "2", "--out", "cut"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as run:
        try:
            wait_for(lambda: (tmp_path / "paused").exists() or run.poll() is not None)
            workers = [
                p for p in psutil.Process(run.pid).children() if "LokyProcess" in " ".join(p.cmdline())
            ]
            assert len(workers) == 2
            assert "another run is writing" in cli(*words, "--out", "cut", "--resume").err
            if blow == "ctrl-c":
                os.killpg(run.pid, signal.SIGINT)
            else:
                os.kill(run.pid if blow == "kill" else workers[0].pid, signal.SIGKILL)
                (tmp_path / "go").touch()
            message = run.communicate(timeout=200)[1]
            wait_for(lambda: all(map(is_gone, workers)))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
    assert run.returncode == {"ctrl-c": 130, "kill": -9, "worker": 1}[blow]
    assert blow == "kill" or ("--resume" in message and "Traceback" not in message)
    assert all(name.startswith("unfinished") for name in contents(tmp_path / "cut"))
    assert "unfinished run" in cli(*words, "--out", "cut").err

    assert cli(*words, "--out", "cut", "--resume").status == 0
    seed = read_results("cut").summary()["seed"]
    assert cli(*words, "--out", "whole", "--seed", seed).status == 0
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")


@pytest.fixture
def interrupted(cli, words, monkeypatch):
    save = Checkpoint.save

    def failing(self, totals, last):
        save(self, totals, last=True)
        if totals.done > 20:
            raise KeyboardInterrupt

    words = [*words, "--out", "cut"]
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", failing)
        assert cli(*words, "--seed", 1).status == 130
    return [*words, "--resume"]


@pytest.mark.parametrize(
    "change", [("--seed", 2), ("--length", 5), ("--examinees", 301), ("--estimator", "mle")]
)
def test_changed_settings_are_refused(cli, interrupted, change):
    done = cli(*overridden(interrupted, *change))
    assert done.status == 2 and f"began: {change[0][2:]}." in done.err
    assert cli(*interrupted).status == 0


def test_a_changed_file_is_refused(cli, interrupted, tmp_path):
    pool = tmp_path / "pool.csv"
    pool.write_text(pool.read_text().replace("i0,-3.0", "i0,-3.1"))
    done = cli(*interrupted)
    assert done.status == 2 and "began: pool." in done.err
    assert cli(*interrupted[:-1], "--overwrite").status == 0


def test_a_failed_overwrite_keeps_the_unfinished_run(cli, interrupted, tmp_path):
    before = contents(tmp_path / "cut")
    assert cli(*overridden(interrupted[:-1], "--overwrite", "--length", 99)).status != 0
    assert contents(tmp_path / "cut") == before


def test_a_checkpoint_of_format_1_is_finished(cli, words, interrupted, tmp_path):
    with closing(sqlite3.connect(tmp_path / "cut/unfinished.sqlite")) as db, db:
        db.execute("UPDATE state SET identity = json_set(identity, '$.batches', json('[8,null,128,2,4]'))")
        db.execute("ALTER TABLE state DROP COLUMN seal")
        db.execute("PRAGMA user_version = 1")
    assert cli(*interrupted).status == cli(*words, "--seed", 1, "--out", "whole").status == 0
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")


def test_a_newer_or_damaged_checkpoint_is_refused(cli, interrupted, tmp_path):
    path = tmp_path / "cut/unfinished.sqlite"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    assert "format version 99" in cli(*interrupted).err
    path.write_bytes(path.read_bytes()[:5000])
    done = cli(*interrupted)
    assert done.status == 2 and "cannot be read" in done.err


def test_resuming_a_finished_run_changes_nothing(cli, interrupted, tmp_path):
    cli(*interrupted)
    before = contents(tmp_path / "cut")
    assert "already finished" in cli(*interrupted).out
    assert cli(*interrupted, "--seed", 2).status == cli(*overridden(interrupted, "--length", 3)).status == 2
    assert contents(tmp_path / "cut") == before


def test_from_python_only_the_remaining_examinees_are_tested(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SAVE_EVERY", 0)
    design, reported = sc.Design(sc.generate_pool(30, seed=1), length=3, exposure=0.3), []

    def run(design, progress):
        with Checkpoint(tmp_path, seed=1, resume=True) as store:
            store.write(
                sc.simulate(design, 60, seed=store.seed, store=store, progress=progress, batch_size=8)
            )

    with pytest.raises(ZeroDivisionError):
        run(design, lambda done, total: 1 / (done < 30))
    with pytest.raises(sc.InputError, match="began: items"):
        run(design.replace(pool=sc.generate_pool(30, seed=2)), None)
    run(design, lambda done, total: reported.append(done))
    assert 20 < reported[0] <= 40
    saved, fresh = read_results(tmp_path), sc.simulate(design, 60, seed=1)
    assert saved.responses["theta"].tolist() == fresh.responses["theta"].tolist()
    assert saved.summary()["statistics"] == fresh.summary()["statistics"]


def unseal(path):
    """Format 2 had no seal."""
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("ALTER TABLE state DROP COLUMN seal")
        db.execute("PRAGMA user_version = 2")


def test_a_checkpoint_of_format_2_is_finished(cli, words, interrupted, tmp_path):
    unseal(tmp_path / "cut/unfinished.sqlite")
    assert cli(*interrupted).status == cli(*words, "--seed", 1, "--out", "whole").status == 0
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")


@pytest.mark.parametrize("sealed", [True, False])
def test_damage_is_refused_and_the_file_kept(cli, interrupted, tmp_path, sealed):
    path = tmp_path / "cut/unfinished.sqlite"
    if not sealed:
        unseal(path)
    whole = path.read_bytes()
    with closing(sqlite3.connect(path)) as db:
        (rows,) = db.execute("SELECT content FROM parts WHERE name = 'responses'").fetchone()
        (arrays,) = db.execute("SELECT arrays FROM state").fetchone()
    start = rows[:80]
    digit = start.index(b".") + 1
    headers = (b"NUMPY" + rest[:195] for rest in arrays.split(b"NUMPY")[1:])
    header = next(header for header in headers if header in whole)  # one that no page break divides
    changes = [(start, start[:10] + bytes(60) + start[70:]), (header, header[:125] + b"\xff" + header[126:])]
    if sealed:
        changes.append((start, start[:digit] + bytes([start[digit] ^ 1]) + start[digit + 1 :]))
    files = [whole.replace(old, new) for old, new in changes] + [whole[:60] + bytes(4) + whole[64:]]
    for damaged in files:
        assert damaged != whole
        path.write_bytes(damaged)
        done = cli(*interrupted)
        assert done.status == 2 and "is damaged" in done.err
        assert contents(tmp_path / "cut") == {path.name: damaged}


def test_a_setting_newer_than_the_checkpoint_must_be_left_out(cli, interrupted, tmp_path):
    path = tmp_path / "cut/unfinished.sqlite"
    unseal(path)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(
            """UPDATE state SET identity = json_remove(identity, '$.estimator', '$."run estimator"')"""
        )
    assert "began: estimator." in cli(*interrupted, "--estimator", "mle").err
    assert cli(*interrupted).status == 0
