import json
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat import data
from shadowcat.io.stored.exposure import exposure_from_json, exposure_to_json, read_exposure, write_exposure
from shadowcat.io.stored.sessions import read_session, session_from_json, session_to_json, write_session
from shadowcat.irt.responses import Responses
from tests.adaptive.helpers import answer, pool_of, run, synthetic

POOL = pool_of(AREA="ab", LEVEL=[1, 2, 3])
DESIGN = sc.Design(POOL, [sc.Number("AREA", 3, 3), sc.Include(["I5"])], length=6, exposure=0.3)

RESUME = """
import sys, shadowcat as sc
from shadowcat.io.stored.sessions import read_session
pool = sc.read_pool("pool.csv", "attributes.csv", "passages.csv")
design = sc.Design(pool, sc.read_blueprint("constraints.csv"), exposure=0.25, selector="progressive")
session = read_session(sys.argv[1], design)
while not session.finished:
    session.next_item()
    session.record(0)
print(*session.items, session.theta)
"""


def state_of(design):
    return design.exposure_state().after(run(design, 8).exposure_update())


def edited(text, **changes):
    return json.dumps(json.loads(text) | changes)


def test_a_session_resumes_in_another_process(tmp_path):
    design = sc.Design(*synthetic("passages"), exposure=0.25, selector="progressive")
    session = answer(design.start(exposure=state_of(design)), 7)
    write_session(session, tmp_path / "test.json")
    command = [sys.executable, "-c", RESUME, tmp_path / "test.json"]
    printed = subprocess.run(command, cwd=data.folder("passages"), capture_output=True, text=True, check=True)
    assert printed.stdout.split() == [*answer(session, scores=[0]).items, str(session.theta)]


@pytest.mark.parametrize("prior", [sc.Normal(0.5, 2), sc.Uniform(-3, 3), sc.Density((-3, 0, 3), (1, 4, 2))])
@pytest.mark.parametrize("given", [0, 3, 6])
def test_every_input_survives(prior, given):
    other_pool = sc.Items.of(a=[1.2, 0.8], b=[[0, np.nan], [-1, 1]], c=[0.2, 0], scaling=1.7)
    session = DESIGN.start(
        start_theta=-1,
        prior=prior,
        excluded=POOL.ids[10:16],
        avoided=POOL.ids[20:26],
        penalty=dict.fromkeys(POOL.ids[30:], 0.3),
        earlier=Responses(other_pool, np.array([[1, 0, 0]]), np.array([[2, 0, -1]])),
        exposure=state_of(DESIGN),
    )
    text = session_to_json(answer(session, given, [1, None, 0]))
    resumed = session_from_json(text, DESIGN)
    assert session_to_json(resumed) == text
    pd.testing.assert_frame_equal(answer(resumed).responses, answer(session).responses)
    assert resumed.added_to(state_of(DESIGN)).table().equals(session.added_to(state_of(DESIGN)).table())


def test_a_waiting_item_still_waits():
    session = answer(DESIGN.start(), 2)
    with pytest.raises(sc.InputError, match="no item is waiting"):
        session_from_json(session_to_json(session), DESIGN).record(1)
    item = session.next_item()
    resumed = session_from_json(session_to_json(session), DESIGN)
    resumed.record(1, item)
    assert resumed.items == [*session.items, item]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"pool": pool_of(seed=1, AREA="ab")}, "pool"),
        ({"pool": pool_of(AREA="aabb")}, "blueprint"),
        ({"blueprint": [*DESIGN.blueprint.rules, sc.Order("LEVEL", id="order")]}, "blueprint"),
        ({"selector": "kl"}, "selector"),
        ({"exposure": 0.5}, "exposure"),
    ],
)
def test_another_design_is_refused(change, named):
    with pytest.raises(sc.InputError, match=f"these differ: {named}$"):
        session_from_json(session_to_json(DESIGN.start()), DESIGN.replace(**change))


def test_the_same_design_written_otherwise_is_accepted():
    same = DESIGN.replace(prior=sc.Normal(0, 1), time_limit=5, selector="max-info")
    assert session_from_json(session_to_json(answer(DESIGN.start(), 2)), same).scores == [1, 0]


def responses(*items, score=1):
    return {"responses": [{"item": item, "score": score} for item in items]}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 99}, "version is 99.*upgrade"),
        ({"format": "other"}, "not a saved shadowcat session"),
        ({"seed": "1"}, "key seed"),
        ({"prior": {"name": "normal", "centre": 1}}, "prior"),
        (responses("I1", "I1"), "I1 cannot come at position 2"),
        (responses("I0", "I2", "I4", "I6"), "no valid test has item I6 at position 4"),
        (responses("I0", "I1", "I2", "I3", "I4", "I5", "I6"), "finished before item I6"),
        (responses("I99"), "I99"),
        (responses("I1", score=2), "0 to 1"),
    ],
)
def test_a_damaged_session_is_refused(changes, message, tmp_path):
    (tmp_path / "test.json").write_text(edited(session_to_json(DESIGN.start()), **changes))
    with pytest.raises(sc.InputError, match=rf"test\.json: .*{message}"):
        read_session(tmp_path / "test.json", DESIGN)


@pytest.mark.parametrize("design", [DESIGN, DESIGN.replace(exposure=None), "passages"])
def test_an_exposure_state_comes_back_exactly(design, tmp_path):
    design = sc.Design(*synthetic(design), exposure=0.2) if design == "passages" else design
    write_exposure(state := state_of(design), tmp_path / "state.json")
    for loaded in (read_exposure(tmp_path / "state.json"), read_exposure(tmp_path / "state.json", design)):
        for name in {field.name for field in fields(state)} - {"usage"}:
            assert np.array_equal(getattr(loaded, name), getattr(state, name)), name
        assert loaded.overall().equals(state.overall())


def test_counts_follow_their_ids_into_a_reordered_pool():
    order = np.arange(len(POOL))[::-1]
    pool = sc.Pool(POOL.items.subset(order), POOL.ids[order], POOL.attributes.frame)
    loaded = exposure_from_json(exposure_to_json(state := state_of(DESIGN)), DESIGN.replace(pool=pool))
    for table, keys in ((sc.ExposureState.table, ["segment", "id"]), (sc.ExposureState.overall, "id")):
        assert table(loaded).set_index(keys).sort_index().equals(table(state).set_index(keys).sort_index())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pool": pool_of(41, AREA="ab")}, "item I40 is not in the exposure state"),
        ({"pool": pool_of(39, AREA="ab")}, "item I39 is in the exposure state but not the design"),
        ({"exposure": sc.ExposureControl(cuts=())}, "segments cut at .* one segment"),
        ({"exposure": None}, "no exposure control"),
    ],
)
def test_a_state_of_another_design_is_refused(change, message):
    with pytest.raises(sc.InputError, match=message):
        exposure_from_json(exposure_to_json(state_of(DESIGN)), DESIGN.replace(**change))


@pytest.mark.parametrize(
    "changes",
    [
        {"format_version": 3},
        {"examinees": [1.0]},
        {"feasible": [-1.0] * 7},
        {"feasible": [float("nan")] * 7},
        {"items": {}},
        {"control": {"speed": 1}},
        {"control": {"max_rate": 7}},
        None,
    ],
)
def test_a_damaged_state_exits_2(changes, cli, tmp_path):
    text = exposure_to_json(state_of(DESIGN))
    (tmp_path / "state.json").write_text(edited(text, **changes) if changes else text[:500])
    done = cli("exposure", tmp_path / "state.json")
    assert done.status == 2 and "state.json" in done.err


def test_the_command_shows_a_state(cli, tmp_path):
    write_exposure(state := state_of(DESIGN), tmp_path / "state.json")
    words = "exposure", tmp_path / "state.json", "--csv", tmp_path / "counts.csv"
    done = cli(*words)
    assert done.status == 0 and "8 tests from 40 items" in done.out and "I5" in done.out
    assert pd.read_csv(tmp_path / "counts.csv").given.to_numpy() == pytest.approx(state.given.ravel())
    assert cli(*words).status == cli(*words[:2], "--segment", 8).status == 2
    write_exposure(state_of(DESIGN.replace(exposure=None)), tmp_path / "state.json")
    assert ["I5", "8", "1"] in [line.split() for line in cli(*words[:2]).out.splitlines()]
