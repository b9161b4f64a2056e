"""report.html in a real browser, for every command, from files whose names and IDs look like code."""

import json
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from shadowcat.cli.app import main
from shadowcat.report.parts import show
from shadowcat.report.settings import study_file

AWKWARD = ["<b>x</b>", "=1+1", "$x_$", "</svg><img src=x>", "{{ 7 * 7 }}", "007", "項目"]
DESIGN = 'pool = "pool.csv"\nattributes = "attributes.csv"\nconstraints = "constraints.csv"\n'
STUDIES = {
    "simulate": DESIGN
    + 'thetas = "thetas.csv"\nmax_exposure = 0.5\ncuts = [0]\nselector = { name = "randomesque" }',
    "compare": DESIGN + 'examinees = 40\n[designs."<b>x</b>"]\n[designs."$x_$"]\nselector = "random"',
    "assemble": DESIGN + "forms = 2\nmax_overlap = 7",
    "shorten": DESIGN + 'theta_targets = "clusters"',
    "route": 'modules = "modules.csv"\nexaminees = 25\ntests = 2\nbelow = 0\nabove = 1',
}
EACH = pytest.mark.parametrize("command", STUDIES)
READ_TABLES = """[...document.querySelectorAll('table')].flatMap(table => {
    const names = [...table.tHead.rows[0].cells].map(cell => cell.dataset.column);
    return [...table.tBodies[0].rows].flatMap(row => [...row.cells].map(
        (cell, n) => [table.dataset.source, +row.dataset.row, names[n], cell.textContent]));
})"""


def run(*words):
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    assert not stop.value.code


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-folder")
    ids = [*AWKWARD, *(f"I{n}" for n in range(33))]
    pool = {
        "id": ids,
        "a": [0.7 + n % 7 / 5 for n in range(40)],
        "b": [n * 7 % 40 / 10 - 2 for n in range(40)],
    }
    rules = [
        ("length", "Number", "", 12, 12),
        ("<i>rule</i>", "Include", "INDEX <= 7", "", ""),
        ("=A1", "Number", 'AREA == "<u>area</u>"', 3, 4),
    ]
    sheet = [
        (f"G{g}", f"P{p}", f"<b>{g}{p}</b>", "constraints.csv", "pool.csv", "attributes.csv")
        for g in (4, 5)
        for p in (1, 2)
    ]
    tables = {
        "pool": pd.DataFrame(pool),
        "attributes": pd.DataFrame({"ID": ids, "AREA": ["<u>area</u>", "other", "other", "other"] * 10}),
        "constraints": pd.DataFrame(rules, columns=["CONSTRAINT_ID", "TYPE", "CONDITION", "LB", "UB"]).assign(
            WHAT="Item"
        ),
        "thetas": pd.DataFrame(
            {"examinee": ["$x_$", *range(38), "<b>x</b>"], "theta": [-9, *[0, 1] * 19, 9]}
        ),
        "modules": pd.DataFrame(
            sheet, columns=["Grade", "Phase", "Module", "Constraints", "ItemPool", "ItemAttrib"]
        ),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    for command, study in STUDIES.items():
        (folder / f"{command}.toml").write_text("seed = 3\n" + study)
        run(command, "--config", folder / f"{command}.toml", "--out", folder / command)
    return folder


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield (launched := driver.chromium.launch(executable_path=chromium))
        launched.close()


@pytest.fixture(scope="module", params=STUDIES)
def opened(request, browser, home):
    """(page, its folder, what the browser logged, what it asked for)"""
    page, logged, asked = browser.new_page(), [], []
    page.on("console", lambda message: logged.append(message.text))
    page.on("pageerror", logged.append)
    page.on("request", lambda sent: asked.append(sent.url))
    page.goto((home / request.param / "report.html").as_uri())
    yield page, home / request.param, logged, asked
    page.close()


def test_no_error_and_no_outside_request(opened):
    page, folder, logged, asked = opened
    assert logged == []
    assert [url for url in asked if not url.startswith("data:")] == [(folder / "report.html").as_uri()]
    assert page.locator("body > :first-child h1").count() == 1
    assert page.locator("figure svg").count() >= 2
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(node => node.id)")
    assert len(ids) == len(set(ids))


def agrees(shown, saved):
    """To the digits shown."""
    digits, scale = shown.replace("−", "-").replace(",", "").rstrip("%"), 100 if shown.endswith("%") else 1
    return abs(float(digits) - float(saved) * scale) <= 0.5001 * 10 ** -len(digits.partition(".")[2])


def test_figures_equal_the_saved_ones(opened):
    page, folder, *_ = opened
    saved = {path.stem: pd.read_csv(path, dtype=str, keep_default_na=False) for path in folder.glob("*.csv")}
    cells = [
        (shown, saved[name][column][row])
        for name, row, column, shown in page.evaluate(READ_TABLES)
        if column in saved[name]
    ]
    assert len(cells) > 20
    for shown, value in cells:
        if value in ("True", "False", ""):
            assert shown in {"True": ("yes", "thin"), "False": ("no", ""), "": ("–",)}[value]
        else:
            assert shown == value.removeprefix("'") or agrees(shown, value)
    statistics = json.loads((folder / "summary.json").read_text())["statistics"]
    for tile in page.locator("[data-statistic]").all():
        assert agrees(tile.text_content(), statistics[tile.get_attribute("data-statistic")])


def test_users_text_stays_text(opened):
    page, folder, *_ = opened
    assert page.locator("b, i, u, img, script").count() == 0
    cells, drawn = (
        page.locator("td").all_text_contents(),
        " ".join(page.locator("svg text").all_text_contents()),
    )
    expected = {"compare": ["<b>x</b>", "$x_$"], "route": ["<i>rule</i>", "=A1", "<b>41</b>"]}
    assert set(expected.get(folder.name, [*AWKWARD, "<i>rule</i>", "=A1"])) <= set(cells)
    if folder.name in ("simulate", "compare", "shorten"):
        assert "$x_$" in drawn and "<b>x</b>" in drawn


def test_it_fits_a_phone_and_a_sheet_of_paper(opened):
    page = opened[0]
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.set_viewport_size({"width": 672, "height": 1000})  # A4 less the margins
    page.emulate_media(media="print")
    assert page.evaluate(
        "[...document.querySelectorAll('html, .scroll')].every(n => n.scrollWidth <= n.clientWidth)"
    )
    page.emulate_media(media="screen")


@pytest.mark.parametrize("width", [800, 880, 1040])
def test_no_table_is_cut_off_on_a_laptop(opened, width):
    page = opened[0]
    page.set_viewport_size({"width": width, "height": 800})
    cut = "[...document.querySelectorAll('.scroll')].filter(n => n.scrollWidth > n.clientWidth)"
    assert page.evaluate(f"{cut}.map(n => n.parentNode.firstElementChild.textContent)") == []


def test_the_settings_shown_reproduce_the_run(opened):
    page, folder, *_ = opened
    assert "private-folder" not in page.content()
    study, again = folder.with_name("again.toml"), folder.with_name(f"{folder.name}-again")
    study.write_text(page.locator("#study").text_content())
    run(folder.name, "--config", study, "--out", again, "--no-report")
    assert len(tables := list(again.glob("*.csv"))) > 2
    assert all(path.read_bytes() == (folder / path.name).read_bytes() for path in tables)


@EACH
def test_report_rebuilds_the_same_page(home, tmp_path, command):
    copy = Path(shutil.copytree(home / command, tmp_path / "moved"))
    (copy / "report.html").unlink()
    run("report", copy)
    assert (copy / "report.html").read_bytes() == (home / command / "report.html").read_bytes()


def test_long_tables_are_not_read_whole(home, tmp_path, monkeypatch):
    monkeypatch.setattr("shadowcat.report.sections.sample_tests.SAMPLED_FROM", 5)
    copy = Path(shutil.copytree(home / "simulate", tmp_path / "copy"))
    (copy / "exposure.csv").unlink()
    for name, rows in ("examinees", 5), ("responses", 5 * 12):
        lines = (copy / f"{name}.csv").read_bytes().splitlines(keepends=True)
        (copy / f"{name}.csv").write_bytes(b"".join(lines[: rows + 1]))
    run("report", copy)
    assert "among the first 5 examinees" in (copy / "report.html").read_text()


def test_a_broken_rule_leads_the_page(home, tmp_path):
    copy = Path(shutil.copytree(home / "simulate", tmp_path / "copy"))
    summary, rules = json.loads((copy / "summary.json").read_text()), pd.read_csv(copy / "rules.csv")
    summary["statistics"]["tests_with_broken_rules"], rules.loc[1, "missed"] = 3, 3
    (copy / "summary.json").write_text(json.dumps(summary))
    rules.to_csv(copy / "rules.csv", index=False)
    run("report", copy)
    text = (copy / "report.html").read_text()
    assert '<header id="verdict" class="bad">' in text and "<h1>3 of 40 tests broke a rule" in text
    assert "Rules that were broken: &lt;i&gt;rule&lt;/i&gt;." in text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("summary.json", None, "no summary.json"),
        ("summary.json", '{"format_version": 99}', "version 99"),
        ("summary.json", '{"format_version": 1, "tables": {}, "command": "score"}', "results of score"),
        ("summary.json", '{"format_version": 1, "tables": {}, "command": "simulate"}', "incomplete"),
        ("precision.csv", None, "precision.csv"),
        ("advice_rules.csv", "a,b\n1,2\n", "advice_rules.csv"),
    ],
)
def test_a_damaged_folder_is_refused_and_keeps_its_report(cli, home, tmp_path, name, content, message):
    copy = Path(shutil.copytree(home / "simulate", tmp_path / "copy"))
    (copy / name).unlink()
    if content is not None:
        (copy / name).write_text(content)
    refused = cli("report", copy)
    assert refused.status == 2 and message in refused.err
    assert (copy / "report.html").read_bytes() == (home / "simulate/report.html").read_bytes()


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["simulate", "--examinees", 1, "--length", 1, "--estimator", "mle"], "The test met the blueprint"),
        (["simulate", "--responses", "responses.csv", "--length", 3], "True θ is unknown"),
        (["simulate", "--examinees", 30, "--length", 30, "--max-exposure", 0.2], "warning"),
        (
            [
                "compare",
                "--responses",
                "responses.csv",
                "--length",
                3,
                "--selector",
                "urry",
                "--selector",
                "random",
            ],
            "mean SE",
        ),
        (["assemble", "--length", 5], "The form met the blueprint"),
        (["assemble", "--split", 2], "Both forms met the blueprint"),
        (["shorten", "--method", "isa"], "The gap to the target"),
        (["shorten", "--length", 40], "40 of 40 items"),
    ],
)
def test_unusual_runs(home, tmp_path, monkeypatch, words, says):
    monkeypatch.chdir(tmp_path)
    Path("responses.csv").write_text(
        "\n".join(",".join(str((n * k) % 3 % 2) for n in range(40)) for k in range(4))
    )
    run(*words, "--pool", home / "pool.csv", "--out", "out")
    text = Path("out/report.html").read_text()
    assert says in text and ">nan" not in text and " nan" not in text


def test_values_for_reading():
    assert [
        show(value, spec)
        for value, spec in [(-1e-5, ""), (-0.25, ".0%"), (12345, ""), (None, ""), ("-1", "")]
    ] == ["0.000", "−25%", "12,345", "–", "-1"]


def test_paths_keep_only_what_tells_them_apart():
    inputs = {"pool": "/home/ann/study/pool.csv", "responses": ["/home/ann/study/2024/r.csv"], "seed": None}
    assert tomllib.loads(study_file(inputs)) == {"pool": "pool.csv", "responses": ["2024/r.csv"]}
