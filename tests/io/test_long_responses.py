"""Response files with a row for each response, and with columns of the user's own."""

import pandas as pd
import pytest

import shadowcat as sc

POOL = sc.Pool(sc.Items.of(b=[[0], [-1, 1], [1]]), ["Q01", "Q02", "Q03"])
WIDE = "examinee,site,Q01,Q02,Q03,age,theta\nann,007,1,2,,31,x\nben,010,0,,NA,,y\n"
LONG = "Student ID,site,Item,Response,age,seconds\nann,007,Q02,2,,5\nben,010,q01,0,,6\nann,007,Q01,1,31,7\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "r.csv").write_text(text)
        return sc.read_responses(tmp_path / "r.csv", POOL, **options)

    return read


def test_long_and_wide_files_read_alike_with_their_own_columns(read):
    wide = read(WIDE)
    with pytest.warns(UserWarning, match="row 4, column seconds: row 6 differs .* not carried"):
        pd.testing.assert_frame_equal(read("Spring\n\n" + LONG), wide.drop(columns="theta"))
    assert wide.fillna(-1).iloc[:, :5].to_numpy().tolist() == [[1, 2, -1, "007", 31], [0, -1, -1, "010", -1]]
    scores = sc.score(POOL, wide, groups="age")
    assert scores.examinees.input_theta.tolist() == ["x", "y"] and scores.examinees.raw_score.tolist() == [
        3,
        0,
    ]
    assert scores.groups.value.tolist() == ["31", "(blank)"]
    assert read("id,item,score\na,Q01,1\na,Q02,3\n", lowest_code=1).iloc[0, :2].tolist() == [0, 2]


@pytest.mark.filterwarnings("ignore:.*not carried")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG + "ann,007,Q02,1,,5", "row 5, column Item: examinee ann and item Q02 are already in row 2"),
        (LONG + "ann,007,Q04,1,,5", "row 5, column Item: unknown item 'Q04'"),
        (LONG + "ann,007,Q03,2,,5", "row 5, column Response: item Q03 is scored 0 to 1"),
        (LONG + ",007,Q03,1,,5", "row 5, column Student ID: the examinee has no ID"),
        ("id,item,answer,value\na,Q01,1,0", "either answer or value may hold"),
        ("item,score\nQ01,1", "no column is headed examinee"),
        ("id,item,score,scored\na,Q01,1,maybe", "row 2, column scored: this must be true or false"),
        ("examinee,Q01,Q02,Q03,Q4\na,1,1,0,1", "unknown item 'Q4'"),
        ("examinee,Q01,Q02,item3\na,1,1,0", "unknown item 'item3'"),
        ("pin,Q01,Q02\n77,1,1\n78,0,0", "head a column of examinees' labels"),
    ],
)
def test_faults_are_placed(read, text, message):
    with pytest.raises(sc.InputError, match=message):
        read(text)


def test_a_simulations_own_file_gives_its_scores_again(tmp_path):
    pool = sc.generate_pool(30, seed=1)
    trial = sc.FieldTest(f"ID == '{pool.ids[0]}'", 1, 1)
    run = sc.simulate(sc.Design(pool, [trial], length=5), 20, seed=1)
    sc.write_results(run, tmp_path)
    again = sc.score(pool, sc.read_responses(tmp_path / "responses.csv", pool)).examinees
    assert again.theta.tolist() == pytest.approx(run.examinees.theta.tolist())
    assert again.columns[-1] == "raw_score" and not run.responses.scored.all()
    assert run.summary()["statistics"]["mean_field_test"] == 1


SLIP = "examinee,Q01,Q02,tired\nann,1,2,0\nben,0,1,1\n"


def test_a_column_of_possible_scores_is_carried_only_if_named(read):
    with pytest.raises(sc.InputError, match=r"column tired: unknown item 'tired'.*--carried"):
        read(SLIP)
    # With a column for every item, there is none that it could stand for.
    assert read("examinee,Q01,Q02,Q03,tired\nann,1,2,0,1\n").tired.tolist() == [1]
    with pytest.raises(sc.InputError, match="unknown item 'tired'"):
        read("examinee,Q01,tired\nann,6,7\n", lowest_code=5)
    named = read(SLIP, carried="Tired")
    assert sc.score(POOL, named).examinees.tired.tolist() == [0, 1]
    with pytest.raises(sc.InputError, match="unknown item 'weary'"):
        sc.score(POOL, named.drop(columns="Q03").assign(weary=1))


def test_a_dataframes_doubtful_column_is_refused_unless_it_is_a_group():
    table, design = pd.DataFrame({"Q01": [1, 0], "Q02": [2, 0], "tired": [0, 1]}), sc.Design(POOL, length=1)
    with pytest.raises(sc.InputError, match="unknown item 'tired'"):
        sc.simulate(design, responses=table)
    run = sc.simulate(design, responses=table, groups="tired")
    assert run.summary()["settings"]["carried"] == ["tired"] and not table.attrs


@pytest.mark.parametrize(
    "command", ["score", "simulate --length 1", "compare --length 1 --selector max-info --selector urry"]
)
def test_commands_state_what_they_carry(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.csv").write_text("id,b\nQ01,0\nQ02,1\nQ03,2\n")
    (tmp_path / "r.csv").write_text(SLIP.replace("1,2", "1,1"))
    words = (
        f"{command} --pool p.csv --responses r.csv --out out{' --no-report' * (command != 'score')}".split()
    )
    assert cli(*words).status == 2
    assert "columns carried, not scored tired" in " ".join(cli(*words, "--carried", "tired").out.split())


def test_score_takes_a_runs_groups_from_its_examinee_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.csv").write_text("id,a,b\nQ1,1,0\nQ2,1,1\nnew,,\n")
    (tmp_path / "s.csv").write_text("examinee,true_theta,braille\nben,0,1\ncai,0,1\nann,1,0\n")
    (tmp_path / "r.csv").write_text(
        "examinee,item_id,score,scored\nann,Q1,1,True\nann,new,1,False\nben,Q2,0,True\n"
    )
    keys = {"pool": "p.csv", "responses": "r.csv", "thetas": "s.csv", "groups": "braille"}
    people = sc.run_study(None, "score", out="one", **keys).examinees
    assert people[["examinee", "braille", "n_items"]].to_numpy().tolist() == [["ann", 0, 1], ["ben", 1, 1]]
    for row, message in ("dee,Q1,1", "examinee dee has responses"), ("ann,new,1", "has no parameters"):
        (tmp_path / "r.csv").write_text(f"examinee,item_id,score\n{row}\n")
        with pytest.raises(sc.InputError, match=message):
            sc.run_study(None, "score", out="two", **keys)
