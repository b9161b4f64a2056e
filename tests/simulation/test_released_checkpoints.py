"""Checkpoints of formats 1 and 2, written by the releases themselves on the synthetic study in `released`."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from shadowcat.io.results import library_versions, read_results

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_checkpoint_is_finished_with_its_rows_kept(cli, tmp_path, version):
    path = tmp_path / "unfinished.sqlite"
    path.write_bytes(gzip.decompress((RELEASED / f"format{version}.sqlite.gz").read_bytes()))
    with closing(sqlite3.connect(path)) as db, db:
        assert db.execute("PRAGMA user_version").fetchone() == (version,)
        db.execute("""UPDATE state SET identity = json_set(identity, '$."library versions".numpy', '0.1')""")
        began_under = json.loads(db.execute("SELECT identity FROM state").fetchone()[0])["library versions"]
        stored = db.execute("SELECT content FROM parts WHERE name = 'responses' ORDER BY rowid")
        rows = b"".join(content for (content,) in stored)
    done = cli("simulate", "--config", RELEASED / "study.toml", "--no-report", "--resume", "--out", tmp_path)
    assert done.status == 0, done.err
    results = read_results(tmp_path)
    assert results.summary()["earlier_versions"] == [began_under]
    assert results.summary()["versions"] == library_versions()
    assert rows and rows in (tmp_path / "responses.csv").read_bytes()
    assert results.examinees["examinee"].tolist() == list(range(1, 121))
    given = results.responses["item_id"].value_counts().to_dict()
    assert results.items.query("count > 0").set_index("item_id")["count"].to_dict() == given
