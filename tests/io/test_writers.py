"""Several writers of one file or folder."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from shadowcat.errors import InputError
from shadowcat.io.atomic import atomic
from shadowcat.io.stored.locks import LOCK, locked


def test_the_last_whole_file_wins(tmp_path):
    path = tmp_path / "state.json"
    with atomic(path) as slow:
        slow.write(b"slow, ")
        slow.flush()
        with atomic(path) as quick:
            quick.write(b"the quick writer's longer text")
        assert path.read_bytes() == b"the quick writer's longer text"
        slow.write(b"whole")
    assert path.read_bytes() == b"slow, whole" and list(tmp_path.iterdir()) == [path]


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pool.csv").write_text("id,b\n" + "".join(f"i{n},{n / 5 - 1:.1f}\n" for n in range(10)))
    (tmp_path / "answers.csv").write_text("i1,i2\n1,0\n")
    return tmp_path


TEST = "--pool pool.csv --length 2"


@pytest.mark.parametrize(
    "words",
    [
        f"assemble {TEST} --overwrite --out",
        f"shorten {TEST} --overwrite --out",
        f"simulate {TEST} --examinees 2 --overwrite --out",
        f"compare {TEST} --examinees 2 --selector max-info --selector random --overwrite --out",
        "score --pool pool.csv --responses answers.csv --overwrite --out",
        "route --modules pool.csv --overwrite --out",
        "generate --items 5 --overwrite --out",
        "demo --overwrite --out",
        "report",
        "init",
    ],
)
def test_a_held_folder_is_refused(cli, study, words):
    with locked("busy"), ThreadPoolExecutor(1) as other:
        done = other.submit(cli, *words.split(), "busy").result()
        assert done.status == 2 and "another run is writing to busy" in done.err
        assert [path.name for path in (study / "busy").iterdir()] == [LOCK]
    assert not (study / "busy").exists()


def test_a_run_holds_its_folder_while_it_works(cli, study, monkeypatch):
    from shadowcat.studies.settings.assemble import AssembleStudy

    words, read_pool, second = f"assemble {TEST} --no-report --out run".split(), AssembleStudy.read_pool, []

    def meanwhile(self):
        monkeypatch.setattr(AssembleStudy, "read_pool", read_pool)
        with ThreadPoolExecutor(1) as other:
            second.append(other.submit(cli, *words).result())
        return read_pool(self)

    monkeypatch.setattr(AssembleStudy, "read_pool", meanwhile)
    assert cli(*words).status == 0 and (study / "run/forms.csv").exists()
    assert second[0].status == 2 and "another run" in second[0].err


def test_contenders_never_hold_a_folder_together(tmp_path):
    inside, crowds = [], []

    def contend(_):
        with suppress(InputError), locked(tmp_path):
            inside.append(1)
            tmp_path.stat()  # lets other threads run
            crowds.append(len(inside))
            inside.pop()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(contend, range(400)))
    assert set(crowds) == {1}


def test_a_failed_export_leaves_the_earlier_model(cli, study, monkeypatch):
    def cut_short(problem, path):
        (study / path).write_text("Maxim")
        raise OSError("No space left on device")

    (study / "model.lp").write_text("earlier")
    monkeypatch.setattr("pulp.LpProblem.writeLP", cut_short)
    done = cli(*f"assemble {TEST} --export model.lp --overwrite --out run".split())
    assert "No space" in done.err and (study / "model.lp").read_text() == "earlier"
