"""Who may reach the workbench, and what it may reach."""

import http.client
import socket
from urllib.parse import quote

import pytest

from shadowcat import data
from shadowcat.errors import InputError
from shadowcat.studies.workspace.draft import Draft
from shadowcat.studies.workspace.runs import Runs
from shadowcat.studies.workspace.workspace import Workspace

HANDSHAKE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}
POOL = "id,b\nx,0\ny,1\n"


def status(server, path, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    try:
        connection.request(method, path, headers=headers)
        return connection.getresponse().status
    finally:
        connection.close()


@pytest.mark.parametrize("page", ["pool/", "static/workbench.js", "pool/websocket/"])
def test_only_the_link_from_its_own_pages_is_let_in(server, page):
    headers, welcome = (HANDSHAKE, 101) if "websocket" in page else ({}, 200)
    own = f"http://127.0.0.1:{server.port}"
    assert status(server, server.path + page, **headers) == welcome
    assert status(server, server.path + page, Origin=own, **headers) == welcome
    for start in "/", "/wrong/", server.path[:-2] + "/", server.path[:-1] + "x/", "/%C3%A9/":
        assert status(server, start + page, Origin=own, **headers) == 403
    for origin in "http://other.example", "null", f"http://127.0.0.1:{server.port + 1}", f"{own}.example":
        assert status(server, server.path + page, Origin=origin, **headers) == 403
    for host in f"other.example:{server.port}", "127.0.0.1":
        assert status(server, server.path + page, Host=host, Origin=f"http://{host}", **headers) == 403


def test_an_upload_and_the_bare_address_need_the_token(server):
    assert status(server, "/") == status(server, "/pool/session/1/upload/1", "POST") == 403


def test_it_listens_on_loopback_alone(server):
    sockets = pytest.importorskip("psutil").Process(server.pid).net_connections()
    assert [tuple(s.laddr) for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", server.port)]


def test_a_port_in_use_is_bad_input(cli, tmp_path):
    pytest.importorskip("shiny")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ended = cli("app", tmp_path, "--port", taken.getsockname()[1])
    assert ended.status == 2 and "another --port" in ended.err


def test_only_the_files_of_results_are_served(server, folder, tmp_path):
    (secret := tmp_path / "secret.csv").write_text(POOL)
    for name in "001-simulate/results", "002-simulate":
        (folder / "runs" / name).mkdir(parents=True)
        (folder / "runs" / name.partition("/")[0] / "study.toml").touch()
    (folder / "runs/001-simulate/results/items.csv").write_text(POOL)
    (folder / "runs/001-simulate/results/report.html").symlink_to(secret)
    (folder / "runs/002-simulate/results").symlink_to(tmp_path)
    assert status(server, f"{server.path}results/001-simulate/items.csv") == 200
    for path in (
        "results/001-simulate/report.html",
        "results/002-simulate/secret.csv",
        "results/001-simulate/..%2Fstudy.toml",
        f"results/001-simulate/{quote(str(secret), safe='')}",
        "static/../server.py",
    ):
        assert status(server, server.path + path) == 404


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """A folder with a pool, beside files that are not its own."""
    for name in "outside.csv", "outside.xlsx", "bank/pool.csv":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(POOL)
    monkeypatch.chdir(root := tmp_path / "bank")
    monkeypatch.setenv("HOME", str(tmp_path))
    (root / "link.csv").symlink_to(tmp_path / "outside.csv")
    (root / "link.xlsx").symlink_to(tmp_path / "outside.xlsx")
    (root / "up").symlink_to(tmp_path)
    return Workspace(".")


@pytest.mark.parametrize(
    "path", ["../outside.csv", "~/outside.csv", "link.csv", "up/outside.csv", "link.xlsx#A"]
)
def test_no_setting_leads_outside(workspace, path):
    module = {"name": "M", "stage": 1, "constraints": path}
    (workspace.folder.root / "sheet.csv").write_text(
        f"Grade,Phase,Constraints,ItemPool\n4,1,pool.csv,{path}\n"
    )
    cases = [
        ("simulate", {"pool": path}),
        ("simulate", {"constraints": ["pool.csv", path]}),
        ("simulate", {"simulate": {"thetas": path}}),
        ("compare", {"designs": {"A": {"constraints": path}}}),
        ("assemble", {"export": path}),
        ("assemble", {"panel": {"modules": [module]}}),
        ("route", {"modules": path}),
    ]
    if not path.startswith("~"):  # which means nothing in a module sheet
        cases.append(("route", {"modules": "sheet.csv"}))
    for kind, settings in cases:
        workspace.change(dict.fromkeys(workspace.settings()) | {"pool": "pool.csv"} | settings)
        with pytest.raises(InputError, match="outside the workbench's folder"):
            workspace.study(kind)


def test_links_outside_are_neither_listed_nor_written_through(workspace, tmp_path):
    root = workspace.folder.root
    assert workspace.folder.tables() == ["pool.csv"]
    workspace.change({"pool": "pool.csv", "length": 1})
    study = workspace.study("simulate")
    for name in "runs", "examples":
        (root / name).symlink_to(tmp_path)
    (root / "workbench.toml").unlink()
    (root / "workbench.toml").symlink_to(tmp_path / "new.toml")
    for write in (
        lambda: Runs(workspace.folder).start("simulate", study),
        lambda: workspace.use_example(data.files("discrete")),
        lambda: workspace.change({"length": 2}),
    ):
        with pytest.raises(InputError, match="outside"):
            write()
    assert {path.name for path in tmp_path.iterdir()} == {"outside.csv", "outside.xlsx", "bank"}


def test_nothing_goes_to_a_cluster(workspace):
    workspace.change({"pool": "pool.csv", "scheduler": "a scheduler"})
    with pytest.raises(InputError, match="cluster"):
        workspace.study("simulate")


def test_no_file_of_the_user_is_replaced(workspace, tmp_path):
    root = workspace.folder.root
    own = {
        "pool.csv": POOL,
        "study.toml": '# mine\npool = "pool.csv"\nconstraints = "rules.csv"\nout = "."\noverwrite = true\n',
        "rules.csv": "TYPE,WHAT,CONDITION,LB,UB\nNumber,Item,,1,1\n",
        "workbench-rules.csv": "not the study's",
    }
    for name, text in own.items():
        (root / name).write_text(text)
    (new := tmp_path / "upload").write_text("id,b\nz,2\n")
    Draft(workspace).change(0, "C1", {"UB": "2"})
    assert workspace.bring([("../../pool.csv", new)]) == {"pool": "pool-2.csv"}
    assert workspace.bring([("C:\\bank\\pool.csv", new)]) == {"pool": "pool-2.csv"}
    assert workspace.folder.add(new, "link.csv") == "link-2.csv"
    with pytest.raises(InputError, match="no table"):
        workspace.bring([("study.toml", new)])
    assert workspace.settings()["constraints"] == "workbench-rules-2.csv"
    assert not workspace.study("simulate").overwrite
    assert {name: (root / name).read_text() for name in own} == own
    assert (tmp_path / "outside.csv").read_text() == POOL
