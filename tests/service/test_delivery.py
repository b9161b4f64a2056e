"""Tests through the service, against the same tests in a `Session`."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pandas as pd
import pytest
import sqlalchemy as sa

import shadowcat as sc
from shadowcat import data
from shadowcat.io.stored.sessions import session_from_json
from shadowcat.service.counts import StoredCounts
from shadowcat.service.database import INSTALLATION, STUDIES, TESTS, Database
from shadowcat.studies.settings.reader import read_study
from tests.service.servers import item_result, items_of, outcomes_of, submission
from tests.support import broken_rules

SCORES = (1, 0, 1, 1, 0)
PANEL = "module,stage,item_id\n" + "".join(
    f"{module},{stage},I{item}\n"
    for module, stage, items in [("R", 1, (0, 1)), ("E", 2, (2, 3, 5)), ("H", 2, (4, 7, 9))]
    for item in items
)
TIMED = {"limit": 200, "intensity": "LOGTIME", "discrimination": "PRECISION"}
DESIGNS = {
    "exposure": {"exposure": 0.3, "selector": "randomesque"},
    "prices": {"exposure": {"method": "price", "max_rate": 0.3, "cuts": [0]}},
    "on the fly": {"selector": "loft"},
    "multistage": {"panel_file": "panel.csv", "routing_cuts": [[0]]},
    "timed": {"testing_time": TIMED},
    "decision": {
        "length": 12,
        "stop": [{"name": "sprt", "cuts": [0], "delta": 1, "alpha": 0.2, "beta": 0.2}],
    },
    "passages": {key: str(path) for key, path in data.files("passages").items()} | {"refresh": "passage"},
}


def design_of(service):
    return read_study("simulate", service.study, out=".").read_design()


def stored(service, path):
    (row,) = service.engine.database.read(sa.select(TESTS).filter_by(id=path.rpartition("/")[2]))
    return session_from_json(row.saved, service.engine.studies["maths"].design)


def counts(service):
    database = service.engine.database
    with database.transaction() as connection:
        return StoredCounts(database, service.engine.studies["maths"]).stored(connection)


@pytest.mark.parametrize("name", DESIGNS)
def test_every_design_gives_the_items_and_scores_of_a_session(name, serve, tmp_path, cli, database):
    (tmp_path / "panel.csv").write_text(PANEL)
    service = serve(**DESIGNS[name])
    design, platform, thetas = design_of(service), service.platform, []
    state = design.exposure_state()
    for index, scores in enumerate([SCORES] if name == "passages" else [SCORES, (1,), (0, None)]):
        given, reply = platform.finish(*platform.start(), scores, seconds="PT31.5S")
        session = design.start(seed=4, index=index, exposure=state)
        while not session.finished:
            session.record(scores[len(session.items) % len(scores)], session.next_item(), 31.5)
        state, found = session.added_to(state), outcomes_of(reply)
        assert (given, found["THETA"], found["SE"]) == (session.items, session.theta, session.se)
        assert (found["STOP_REASON"], found.get("DECISION")) == (session.stop_reason, session.decision)
        thetas.append(session.theta)
    pd.testing.assert_frame_equal(counts(service).table(), state.table())
    done = cli(
        "export", "--config", service.study, "--database", database, "--out", tmp_path / "live", "--no-report"
    )
    assert done.status == 0, done.err
    assert sc.read_results(tmp_path / "live").examinees["theta"].tolist() == pytest.approx(thetas)


@pytest.mark.parametrize("name", ["exposure", "multistage", "decision", "passages"])
@pytest.mark.parametrize("reply_is_lost", [False, True])
def test_a_platform_that_loses_the_engine_finishes_a_valid_test(name, reply_is_lost, serve, tmp_path):
    (tmp_path / "panel.csv").write_text(PANEL)
    service = serve(**DESIGNS[name])
    design, platform = design_of(service), service.platform
    path, first = platform.start()
    route = items_of(first)
    assert not list(broken_rules(design.pool, design.blueprint, design.pool.index(route)[None]))
    results = [item_result(item, 0) for item in route]
    for n in (1, 2) if reply_is_lost else ():
        platform.post(f"{path}/results", submission(first["sessionState"], *results[:n]))
    last = platform.post(f"{path}/results", submission(first["sessionState"], *results))
    assert not items_of(last) and stored(service, path).items == route and counts(service).usage.tests == 1


def test_repeated_and_late_requests_get_the_same_answer_from_any_worker(serve):
    one, other = serve(exposure=0.3), serve(exposure=0.3)
    path, reply = one.platform.start()
    replies = [reply]
    with ThreadPoolExecutor(4) as threads:
        for score in SCORES:
            calls = [threads.submit(s.platform.answer, path, replies[-1], score) for s in (one, other) * 2]
            replies.append(calls[0].result())
            assert all(call.result() == replies[-1] for call in calls)
    assert [other.platform.answer(path, r, s) for r, s in zip(replies, SCORES, strict=False)] == replies[1:]
    assert one.platform.post(f"{path}/results", submission(replies[-1]["sessionState"])) == replies[-1]
    assert stored(one, path).scores == list(SCORES) and counts(one).usage.tests == 1


def test_a_changed_score_is_taken_unless_it_is_older_and_counts_no_test_twice(serve):
    service = serve()
    platform = service.platform
    path, first = platform.start()
    given, last = platform.finish(path, first)
    later = item_result(given[1], 1, datestamp="2027-03-01T09:05:00Z")
    changed = platform.post(f"{path}/results", submission(last["sessionState"], later))
    assert outcomes_of(changed)["THETA"] > outcomes_of(last)["THETA"] and not items_of(changed)
    stale = submission(first["sessionState"], item_result(given[0], None), item_result(given[1], 0))
    assert platform.post(f"{path}/results", stale) == changed
    assert stored(service, path).scores == [1, 1, 1, 1, 0] and counts(service).usage.tests == 1


def test_taos_requests_are_read_and_its_skips_understood(serve):
    service = serve(service={"tao": True}, start_theta=2)
    platform, results = service.platform, []
    again = platform.post(
        "/sections", {"sectionConfiguration": "bWF0aHMK", "qtiMetadata": "", "qtiUsagedata": ""}
    )
    assert platform.section.endswith(again["sectionIdentifier"])
    path, reply = platform.start(initialEstimatedAbility="0.0")
    assert items_of(reply)[0] == design_of(service).start().next_item()
    for place in 0, 1, 0, 0:  # the second item is skipped, and so is left out
        score = {"identifier": "score", "cardinality": 0, "value": [{"baseType": "FLOAT", "value": 1}]}
        result = {"identifier": items_of(reply)[place], "sessionStatus": "FINAL", "outcomeVariables": [score]}
        results.append(result | {"datestamp": "2027-03-01T09:00:41.024100Z"})
        body = submission(reply["sessionState"], *results)
        body["assessmentResult"]["context"] = {"sourcedId": None, "sessionIdentifiers": []}
        reply = platform.post(f"{path}/results", body)
    assert reply["nextItems"] == {"itemIdentifiers": [], "stageLength": 0}
    assert list(reply["assessmentResult"]["testResult"]) == ["outcomeVariables"]
    assert stored(service, path).scores == [1, None, 1, 1, 1]


def test_prior_data_and_reported_scores(serve):
    scale = {"slope": 10, "intercept": 50, "decimals": 0, "cuts": [50], "levels": ["below", "at"]}
    service = serve(scale=scale, subscores="AREA")
    usual = design_of(service).start(start_theta=1.5).next_item()
    path, first = service.platform.start(initialEstimatedAbility=1.5, prior_sd=2, excluded=usual, theirs="x")
    given, last = service.platform.finish(path, first, [1])
    session = design_of(service).start(start_theta=1.5, prior=sc.Normal(0, 2), excluded=[usual])
    while not session.finished:
        session.record(1, session.next_item())
    found = outcomes_of(last)
    assert (given, found["THETA"]) == (session.items, session.theta)
    assert (found["SCALE_SCORE"], found["LEVEL"]) == (round(50 + 10 * session.theta), "at")
    assert sum(name.startswith("THETA.") for name in found) == 2


def test_a_response_without_a_duration_is_timed_by_the_server(serve):
    service = serve(testing_time=TIMED)
    path, reply = service.platform.start()
    for seconds in "00:00:20", None, 500:
        reply = service.platform.answer(path, reply, 1, seconds)
    first, second, third = stored(service, path).responses["seconds"]
    assert (first, third, outcomes_of(reply)["STOP_REASON"]) == (20, 500, "time") and 0 < second < 60


def test_tests_that_end_early_or_expire_count_once_and_are_exported(serve, cli, database, tmp_path):
    service, other = serve(exposure=0.3), serve(exposure=0.3)
    platform = service.platform
    platform.finish(*platform.start(examinee="Ada"))
    path, first = platform.start()
    reply = platform.answer(path, first, 1)
    assert [platform.call("DELETE", path).status_code for _ in range(2)] == [204, 204]
    late = submission(reply["sessionState"], item_result(items_of(reply)[0], 1))
    assert platform.call("POST", f"{path}/results", late).status_code == 404
    assert platform.answer(path, first, 1) == reply
    for _ in range(3):
        platform.start()
    assert service.engine.expire(3600) == 0
    with ThreadPoolExecutor(2) as threads:
        assert sum(threads.map(lambda s: s.engine.expire(0), (service, other))) == 3
    assert (counts(service).usage.tests, counts(service).usage.counts.sum()) == (5, 5 + 2 + 3)

    platform.start()
    words = "export", "--config", service.study, "--database", database, "--out", tmp_path / "live"
    done = cli(*words)
    assert done.status == 0 and "1 tests that are still open" in done.out and cli(*words).status == 2
    results = sc.read_results(tmp_path / "live")
    assert results.examinees["stop_reason"].tolist() == ["length", "ended early", *["expired"] * 3]
    assert results.examinees["examinee"][0] == "Ada" and len(results.responses) == 10
    page = (tmp_path / "live/report.html").read_text()
    assert all(text in page for text in ("given live", "The completed test met", "4 tests ended early"))
    assert sc.io.read_exposure(tmp_path / "live/exposure_state.json").usage.tests == 5

    assert platform.call("DELETE", platform.section).status_code == 204
    assert platform.call("GET", platform.section).status_code == 404 and service.engine.expire(3600) == 1


def test_an_item_is_withdrawn_while_tests_are_running(serve):
    before = serve().platform
    path, reply = before.start()
    usual, _ = before.finish(*before.start())
    after = serve(withdrawn=usual[:3]).platform
    running, later = after.finish(path, reply)[0], after.finish(*after.start())[0]
    assert running[0] == usual[0] and not set(usual[:3]) & {*running[1:], *later}


def test_a_passage_is_withdrawn_while_tests_are_running(serve):
    before = serve(**DESIGNS["passages"])
    pool, (path, reply) = design_of(before).pool, before.platform.start()
    last = before.platform.finish(*before.platform.start())[0][-1]
    passage = pool.passages.ids[pool.passage_of[pool.index([last])[0]]]
    running, _ = serve(**DESIGNS["passages"], withdrawn=passage).platform.finish(path, reply)
    assert not pool.mask([passage])[pool.index(running)].any()


def test_a_changed_pool_waits_for_open_tests_and_keeps_the_counts(serve, tmp_path):
    before = serve(exposure=0.3)
    path, reply = before.platform.start()
    for name in "pool", "attributes":
        text = (tmp_path / f"{name}.csv").read_text()
        (tmp_path / f"changed_{name}.csv").write_text(text.replace("I59,", "59 new,"))
    changed = {"pool": "changed_pool.csv", "attributes": "changed_attributes.csv", "exposure": 0.3}
    with pytest.raises(sc.InputError, match="1 of its tests are open"):
        serve(**changed)
    given, _ = before.platform.finish(path, reply)
    after = serve(**changed, examinees=5)
    assert all(text in " ".join(after.notices) for text in ("59 new", "carried over", "examinees"))
    assert set(counts(after).overall().query("given == 1")["id"]) == set(given) - {"I59"}
    assert "59 new" in after.platform.call("GET", after.platform.section).json()["items"]["itemIdentifiers"]
    assert before.platform.call("POST", f"{before.platform.section}/sessions", {}).status_code == 503


def test_a_test_that_another_worker_overtakes_is_added_to_its_counts(serve, monkeypatch):
    one, other, with_test = serve(exposure=0.3), serve(exposure=0.3), StoredCounts.with_test
    slow, quick, given = one.platform.start(), other.platform.start(), []

    def overtaken(self, session):
        expected = with_test(self, session)
        monkeypatch.undo()
        given.extend(other.platform.finish(*quick, [0])[0])
        return expected

    monkeypatch.setattr(StoredCounts, "with_test", overtaken)
    given.extend(one.platform.finish(*slow, [1])[0])
    state = counts(one)
    assert state.usage.tests == 2
    assert state.overall().query("given > 0").set_index("id")["given"].to_dict() == Counter(given)


def test_a_test_is_not_closed_unless_it_is_also_counted(serve, monkeypatch, caplog):
    service = serve(length=2, exposure=0.3)
    path, first = service.platform.start()
    reply = service.platform.answer(path, first, 1)
    with monkeypatch.context() as broken:
        broken.setattr(StoredCounts, "_store", lambda *_: int("a score"[2:]))
        body = submission(reply["sessionState"], item_result(items_of(reply)[0], 1))
        assert service.platform.call("POST", f"{path}/results", body).status_code == 500
    assert not stored(service, path).finished and "ValueError" in caplog.text and "'score'" not in caplog.text
    assert not items_of(service.platform.answer(path, reply, 1)) and counts(service).usage.tests == 1


@pytest.mark.parametrize("one_fails", [False, True])
def test_changes_that_share_a_commit_each_get_their_own_answer(one_fails, tmp_path):
    database = Database(str(tmp_path / "tests.sqlite"))
    database.set_up()
    for name in "abc":
        database.write(STUDIES.insert(), name=name, design="", started=0, counted=0)
    unchanged = (STUDIES.c.name == sa.bindparam("study")) & (STUDIES.c.started == 0)
    write = database.writer(STUDIES.update().where(unchanged).values(started=sa.bindparam("to")))
    changes = [("a", 1), ("a", 1), ("b", None if one_fails else 2), ("c", 3), ("d", 4)]
    with closing(database), ThreadPoolExecutor(5) as threads:
        with database.transaction():  # they all wait for it
            calls = [threads.submit(write, study=study, to=to) for study, to in changes]
            while len(database._waiting) < 5:
                time.sleep(0.01)
        assert (
            isinstance(calls[2].exception(), sa.exc.IntegrityError) if one_fails else calls[2].result() == 1
        )
        assert (calls[0].result() + calls[1].result(), calls[3].result(), calls[4].result()) == (1, 1, 0)
        stored = dict(database.read(sa.select(STUDIES.c.name, STUDIES.c.started)))
    assert stored == {"a": 1, "b": 0 if one_fails else 2, "c": 3}


def test_a_usual_response_goes_straight_to_the_driver(serve, monkeypatch):
    """If the driver refused its statements, SQLAlchemy would run them, and only the time would show it."""
    platform = serve().platform
    path, reply = platform.start()
    monkeypatch.delattr(Database, "read")
    monkeypatch.delattr(Database, "write")
    assert platform.answer(path, reply, 1)["sessionState"] == "step-1"


def test_a_later_schema_is_refused(serve):
    serve().engine.database.write(INSTALLATION.update(), schema_version=99)
    with pytest.raises(sc.InputError, match=r"schema version 99.*upgrade"):
        serve()


def test_a_panel_with_a_withdrawn_item_is_finished_but_not_begun_again(serve, tmp_path, caplog):
    second = [("R2", 1, (10, 11)), ("E2", 2, (12, 13, 15)), ("H2", 2, (14, 17, 19))]
    rows = [f"A,{row}" for row in PANEL.splitlines()[1:]]
    rows += [f"B,{module},{stage},I{item}" for module, stage, items in second for item in items]
    (tmp_path / "panel.csv").write_text("\n".join(["panel,module,stage,item_id", *rows]))
    begun = serve(panel_file="panel.csv").platform.start()
    after = serve(panel_file="panel.csv", withdrawn="I1").platform
    assert after.finish(*begun)[0][:2] == ["I0", "I1"] and "without the withdrawn I1" in caplog.text
    assert [items_of(after.start()[1])[0] for _ in range(2)] == ["I10", "I10"]
    with pytest.raises(sc.InfeasibleError, match="every panel"):
        serve(panel_file="panel.csv", withdrawn="I1,I10")
