"""The five screens, used in Chromium as a person would use them."""

import shutil
import socket
import threading
import tomllib

import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.forms.reviewing.review import Review
from shadowcat.io.starter import write_starter

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
PATIENCE = 120_000  # ms, for a machine that is running the other tests too
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        yield (launched := driver.chromium.launch(executable_path=chromium))
        launched.close()


@pytest.fixture
def page(browser, server, folder):
    """Whatever a test does, the page logs no error and asks no other server for anything."""
    page, logged, asked = (
        browser.new_page(viewport={"width": 1366, "height": 768}, base_url=server.link),
        [],
        [],
    )
    page.set_default_timeout(PATIENCE)
    page.on("console", lambda message: logged.append(message.text))
    page.on("pageerror", logged.append)
    page.on("request", lambda sent: asked.append(sent.url))
    yield page
    assert page.locator(".shiny-output-error, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 1366
    page.close()
    assert logged == [] and [url for url in asked if not url.startswith(server.link)] == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def see(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def drop(page, **files):
    sent = [
        {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": t.encode()} for name, t in files.items()
    ]
    page.locator("#upload").set_input_files(sent)


def type_in(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def test_every_empty_screen_says_what_to_do(page):
    for screen, step in {"blueprint": "Bring a pool", "run": "Bring a pool", "review": "Run a study"}.items():
        page.goto(f"{screen}/")
        expect(page.get_by_role("link", name=step)).to_be_visible()
    page.goto("trial/")
    page.get_by_role("link", name="Bring a pool").click()
    press(page, "Try an example")
    see(page, "1 to 50 of 500 items")
    page.get_by_label("Attribute 1").select_option("AREA")
    page.get_by_role("checkbox", name="geometry").check()
    areas = pd.read_csv(sc.data.files("discrete")["attributes"])["AREA"]
    see(page, f"1 to 50 of {sum(areas == 'geometry')} items")


def test_bad_files_are_mended_and_their_text_stays_text(page, folder):
    page.goto("")
    see(page, "Start with a pool")
    drop(page, pool=f"id,a,b\nx,1,0\ny,1,{MARKUP}\n")
    expect(page.locator("tbody td")).to_contain_text(["pool.csv", "3", "b", MARKUP])
    drop(page, pool="\0\1\2")
    see(page, "no text file")
    drop(
        page,
        pool=f"id,a,hardness\n{MARKUP},1.2,0.5\ny,1.5,-0.25\n",
        attributes=f"id,AREA\ny,{MARKUP}\n{MARKUP},z\n",
    )
    page.get_by_label("hardness holds").select_option("b")
    press(page, "Read the pool")
    expect(page.locator("tbody tr").first.locator("td")).to_have_text([MARKUP, "2PL", "1.20", "0.50", "z"])
    press(page, "y")
    see(page, "y: information")
    assert tomllib.loads((folder / "workbench.toml").read_text())["pool_columns"] == {"hardness": "b"}

    page.get_by_role("link", name="Blueprint", exact=True).click()
    page.get_by_label("Attribute 1").select_option("AREA")
    page.get_by_role("checkbox", name=MARKUP).check()
    type_in(page, "Name", f'">{MARKUP}')
    expect(page.locator(".matches")).to_have_text(["1"])
    see(page, "The test has no length")


def test_a_rule_is_chosen_and_its_conflict_repaired(page, folder):
    write_starter(folder)
    attributes, original = pd.read_csv(folder / "attributes.csv"), (folder / "constraints.csv").read_bytes()
    page.goto("blueprint/")
    see(page, "Feasible: a test")
    page.get_by_label("Attribute 1").select_option("AREA")
    page.get_by_role("checkbox", name="geometry").check()
    type_in(page, "At least (LB)", "7")
    see(page, "Infeasible")
    assert sc.run_study(folder / "workbench.toml", "check").conflict.rules == ("areas", "C9")
    expect(page.locator("tr.bad .matches").last).to_have_text(str(sum(attributes["AREA"] == "geometry")))
    assert [row.get_attribute("data-rule") for row in page.locator("tr.bad").all()] == ["areas", "C9"]
    press(page, "Apply the repair")
    see(page, "Feasible: a test")
    expect(page.locator("tr.bad")).to_have_count(0)
    assert sc.run_study(folder / "workbench.toml", "check").feasible
    type_in(page, "UB of time", "soon")
    see(page, "time, UB:")
    expect(page.get_by_label("UB of time")).to_be_focused()
    press(page, "Undo")
    expect(page.get_by_label("UB of time")).to_have_value("750")
    assert (folder / "constraints.csv").read_bytes() == original


def test_a_run_is_followed_cancelled_and_repeated_by_the_command(page, folder, cli, monkeypatch):
    write_starter(folder)
    page.goto("run/")
    press(page, "Simulate")
    examinees = page.locator("[name=examinees]")
    page.locator("[name='selector.name']").select_option("randomesque")
    page.get_by_text("Settings of randomesque").click()
    page.locator("[name='selector.size']").fill("3")
    page.locator("[name=seed]").fill("")
    examinees.fill("lots")
    press(page, "Start the run")
    expect(page.get_by_role("alert")).to_contain_text("examinees")
    assert not (folder / "runs").exists()

    examinees.fill("20")
    press(page, "Start the run")
    expect(page.frame_locator("iframe").locator("[data-statistic=examinees]")).to_have_text("20")
    monkeypatch.chdir(folder)
    words = page.locator("code").text_content().split()
    assert cli(*words[1:]).status == 0
    first, again = folder / "runs/001-simulate/results", folder / "again"
    assert {p.name: p.read_bytes() for p in first.iterdir()} == {
        p.name: p.read_bytes() for p in again.iterdir()
    }
    assert sc.read_results(first).summary()["inputs"]["selector"]["size"] == 3

    examinees.fill("500000")
    press(page, "Start the run")
    see(page, "The run goes on")
    page.reload()
    see(page, "of 500,000 done")
    press(page, "Cancel the run")
    see(page, "The run was cancelled")
    page.get_by_role("button", name="001-simulate").click()
    expect(page.frame_locator("iframe").locator("h1")).to_be_visible()


def test_forms_are_reviewed_and_exported(page, folder):
    write_starter(folder)
    page.goto("run/")
    press(page, "Assemble")
    expect(page.locator("[name=theta]")).to_have_value("-1, 0, 1")
    press(page, "Start the run")
    page.get_by_role("link", name="Next: review the forms").click()
    forms_file = folder / "runs/001-assemble/results/forms.csv"
    assembled, review = (
        forms_file.read_bytes(),
        sc.studies.open_review(folder / "study.toml", forms_file=forms_file),
    )
    ids, shown = review.items["1"], page.locator("#items tbody button")
    old = next(item for item in ids[1:] if len(review.replacements(item)) > 1)
    best, second = review.replacements(old)["item_id"][:2]
    expect(shown).to_have_text(ids)

    page.get_by_label(f"Lock {ids[0]}").check()
    expect(page.get_by_role("button", name="Undo")).to_be_enabled()
    press(page, ids[0])
    see(page, "This item is locked")
    press(page, old)
    expect(page.locator("#account tbody tr").first).to_contain_text(best)
    press(page, f"Swap in {best}")
    expect(shown).to_contain_text([best])
    press(page, "Undo")
    expect(shown).to_have_text(ids)
    press(page, old)
    press(page, f"Swap in {second}")
    expect(shown).to_contain_text([second])
    press(page, "Export the forms")
    page.get_by_role("link", name="Open the export").click()
    page.get_by_text("Files, and the command").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="forms.csv", exact=True).click()
    assert set(pd.read_csv(download.value.path())["item_id"]) == set(ids) - {old} | {second}
    assert sc.read_results(folder / "runs/002-review/results").decisions["item_id"].tolist() == [ids[0]]
    changes = pd.read_csv(folder / "runs/002-review/results/changes.csv")
    assert changes[["item_id", "change"]].to_numpy().tolist() == [[old, "removed"], [second, "added"]]
    assert forms_file.read_bytes() == assembled


def test_a_test_is_taken_by_keyboard(page, folder):
    write_starter(folder)
    test = sc.studies.StudyInputs(folder / "study.toml").design.start(seed=1)
    page.goto("trial/")
    page.get_by_role("button", name="Start a test").press("Enter")
    for position, score in enumerate([1, 1, 0, 1], start=1):
        see(page, f"Item {position}: {(item := test.next_item())}")
        expect(page.locator("#shadow tbody tr")).to_have_count(12)
        page.keyboard.press(str(score))
        test.record(score)
        expect(page.locator("[data-statistic=theta]")).to_have_text(f"{test.theta:.2f}".replace("-", "−"))
    page.reload()
    see(page, f"Item 5: {test.next_item()}")
    assert set(page.locator("#shadow td:first-child").all_text_contents()) == set(test.shadow_test)
    press(page, "Back")
    see(page, f"Item 4: {item}")
    press(page, "Start again")
    see(page, f"Item 1: {test.items[0]}")
    (folder / "study.toml").write_text(
        f'withdrawn = "{test.items[0]}"\n{(folder / "study.toml").read_text()}'
    )
    press(page, "Start again")
    see(page, f"Item 1: {sc.studies.StudyInputs(folder / 'study.toml').design.start(seed=1).next_item()}")


def test_a_blueprint_sends_you_back_to_a_pool_that_is_not_read(page, folder):
    (folder / "pool.csv").write_text("ID,a,b,c_est\nA,1,0,0.2\nB,1,1,0.1\n")
    (folder / "study.toml").write_text('pool = "pool.csv"')
    page.goto("blueprint/")
    see(page, "The pool has not been read")
    expect(page.locator("main .verdict")).to_have_count(0)
    page.get_by_role("link", name="Go to the pool").click()
    expect(page.get_by_label("c_est holds")).to_contain_text("Passage ID")


@pytest.fixture
def held(tmp_path, monkeypatch):
    """A workbench in this process, whose tests and rebuilds wait until `release` is set."""
    uvicorn = pytest.importorskip("uvicorn")
    from shadowcat.app.screen import Bench
    from shadowcat.app.server import workbench

    # Shiny's one lock belongs to the first event loop that waits for it, and each server here has its own.
    monkeypatch.setattr("shiny.reactive._core._reactive_environment._lock", None)
    release, next_item = threading.Event(), sc.Session.next_item
    monkeypatch.setattr(sc.Session, "next_item", lambda test: release.wait(300) and next_item(test))
    rebuild = Review.rebuild
    monkeypatch.setattr(Review, "rebuild", lambda *given: release.wait(300) and rebuild(*given))
    write_starter(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        bench, port = Bench(tmp_path), listener.getsockname()[1]
        server = uvicorn.Server(uvicorn.Config(workbench(bench, "t", port), lifespan="off", log_config=None))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield f"http://127.0.0.1:{port}/t/", release
        release.set()
        server.should_exit = True
        thread.join()
        bench.stop()


def test_a_slow_solve_holds_up_only_its_own_screen(browser, held):
    link, release = held
    with browser.new_page(base_url=link) as page:
        page.set_default_timeout(PATIENCE)
        page.goto("trial/")
        press(page, "Start a test")
        see(page, "Solving…")
        page.goto("blueprint/")
        see(page, "Feasible: a test")
        page.goto("trial/")
        see(page, "Solving…")
        release.set()
        see(page, "Item 1:")
        expect(page.get_by_text("Solving…")).to_have_count(0)


def test_a_slow_rebuild_holds_up_only_the_review(browser, held, tmp_path):
    link, release = held
    (run := tmp_path / "runs/001-assemble").mkdir(parents=True)
    (run / "pool.csv").write_text("ID,a,b,PAIR\nA,2,0,x\nB,2,0,x\nC,1,0,y\nD,1,0,y\n")
    (run / "rules.csv").write_text(
        "CONSTRAINT_ID,TYPE,WHAT,CONDITION,LB,UB\n"
        "X,AllOrNone,Item,PAIR == 'x',,\nY,AllOrNone,Item,PAIR == 'y',,\n"
    )
    (run / "study.toml").write_text(
        'pool = "pool.csv"\nconstraints = "rules.csv"\nlength = 2\nout = "results"'
    )
    sc.run_study(run / "study.toml", "assemble", no_report=True)
    with browser.new_page(base_url=link) as page:
        page.set_default_timeout(PATIENCE)
        page.goto("review/")
        press(page, "A")
        press(page, "Take it out, and change as few items as possible")
        see(page, "Solving…")
        with browser.new_page(base_url=link) as other:
            other.goto("trial/")
            see(other, "Take the test yourself")
        release.set()
        expect(page.locator("#items tbody button")).to_have_text(["C", "D"])
