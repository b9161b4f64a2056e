"""Credentials, scopes, limits and bad requests."""

import re
import threading
import time

import pytest

from shadowcat.service import steps
from shadowcat.service.settings import read_clients
from tests.service.servers import CLIENT, PREFIX, SECRET, Platform, item_result, items_of, submission

SCOPE = "https://purl.imsglobal.org/cat/v1p0/scope/"


def code(reply):
    return reply.status_code, reply.json()["imsx_codeMinor"]["imsx_codeMinorField"][0][
        "imsx_codeMinorFieldValue"
    ]


def token(http, client=CLIENT, secret=SECRET, **fields):
    form = {"grant_type": "client_credentials", "client_id": client, "client_secret": secret}
    return http.post("/oauth/token", data=form | fields)


def bearer(reply):
    return {"Authorization": f"Bearer {reply.json()['access_token']}"}


def test_tokens_and_scopes(serve):
    service = serve()
    http, section = service.http, PREFIX + service.platform.section
    issued = token(http, audience="x", **{"headers[Accept]": "*/*"})
    assert issued.json().items() >= {"token_type": "Bearer", "expires_in": 3600}.items()
    assert http.get(section, headers=bearer(issued)).status_code == 200
    assert http.post(
        "/oauth/token", data={"grant_type": "client_credentials"}, auth=("other", "an%6Fther")
    ).is_success
    assert token(http, secret="wrong").status_code == token(http, "nobody").status_code == 401
    assert token(http, grant_type="password").json()["error"] == "unsupported_grant_type"
    assert token(http, "proctor", "a third", scope=f"{SCOPE}api").json()["error"] == "invalid_scope"

    for narrow in token(http, scope=f"{SCOPE}deliver"), token(http, "proctor", "a third"):
        assert code(http.get(section, headers=bearer(narrow))) == (403, "forbidden")
    configure = bearer(token(http, scope=f"{SCOPE}configure"))
    assert code(http.post(f"{section}/sessions", json={}, headers=configure)) == (403, "forbidden")
    expired = serve(service={"token_lifetime": -1}, connect=False).http
    altered = {"Authorization": bearer(issued)["Authorization"].replace("Bearer ", "Bearer x")}
    for headers in {}, altered, bearer(token(expired)):
        refused = http.post(f"{section}/sessions", content="{", headers=headers)
        assert (
            code(refused) == (401, "unauthorisedrequest") and refused.headers["WWW-Authenticate"] == "Bearer"
        )
    assert http.get("/health").json() == {"status": "ok"}


def test_a_client_sees_only_its_own_objects(serve):
    service = serve()
    owner, other = service.platform, Platform(service.http, "maths", "other", "another")
    path, reply = owner.start()
    body = submission(reply["sessionState"], item_result(items_of(reply)[0], 1))
    for session in path, path.replace(owner.section, other.section), f"{other.section}/sessions/%00":
        assert code(other.call("POST", f"{session}/results", body)) == (404, "unknownobject")
        assert other.call("DELETE", session).json()["imsx_description"] == "Unknown Object"
    for method, tail in ("GET", ""), ("DELETE", ""), ("POST", "/sessions"):
        assert code(other.call(method, owner.section + tail, {})) == (404, "unknownobject")
    assert len(owner.finish(path, reply)[0]) == 5


def test_bad_requests_get_the_protocols_error_and_change_nothing(serve):
    service = serve()
    platform = service.platform
    path, reply = platform.start()
    state, item = reply["sessionState"], items_of(reply)[0]
    stray = next(f"I{i}" for i in range(60) if f"I{i}" not in items_of(reply))
    bad = [submission(state, item_result(item, score)) for score in (2, -1, 0.5, "NaN", "right", "1e999")]
    bad += [submission(state, item_result(other, 1)) for other in (stray, "nothing")]
    bad += [submission(state, item_result(item, 1, -3)), submission("step-7", item_result(item, 1)), {}, [1]]
    for body in bad:
        assert code(platform.call("POST", f"{path}/results", body)) == (400, "invaliddata"), body
    for content, status in (b"{", 400), (b"\xff", 400), (b"[" * 100_000, 400), (b" " * 2_000_001, 413):
        sent = service.http.post(f"{PREFIX}{path}/results", content=content, headers=platform.headers)
        assert code(sent) == (status, "invaliddata")
    for name in str(service.study), "bWF0aHMudG9tbA==", "é":
        assert code(platform.call("POST", "/sections", {"sectionConfiguration": name})) == (
            400,
            "invaliddata",
        )
    for key, value in ("prior_sd", "0"), ("start_theta", "1e300"), ("excluded", "x"), ("examinee", "a\0"):
        body = {"priorData": [{"key": key, "value": value}]}
        assert code(platform.call("POST", f"{platform.section}/sessions", body)) == (400, "invaliddata")
    assert platform.answer(path, reply, 1)["sessionState"] == "step-1"


def test_a_slow_solve_holds_up_neither_its_request_nor_the_others(serve, monkeypatch):
    service, release, advance = serve(service={"timeout": 2}), threading.Event(), steps.advance
    platform = service.platform
    path, reply = platform.start()
    body = submission(reply["sessionState"], item_result(items_of(reply)[0], 1))
    monkeypatch.setattr(steps, "advance", lambda *given: release.wait(60) and advance(*given))
    begun, slow = time.monotonic(), platform.call("POST", f"{path}/results", body)
    assert code(slow) == (429, "server_busy") and time.monotonic() - begun < 30
    monkeypatch.undo()
    platform.patience = 30
    assert len(platform.finish(*platform.start())[0]) == 5
    release.set()
    assert platform.answer(path, reply, 1)["sessionState"] == "step-1"


def test_the_docs_page_loads_nothing_from_another_host(serve):
    http = serve(connect=False).http
    links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", http.get("/docs").text)
    assert "/openapi.json" in links and any(link.endswith(".js") for link in links)
    assert all(re.match(r"/\w", link) and http.get(link).is_success for link in links)


def test_it_does_not_start_without_credentials(cli, study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHADOWCAT_CLIENT_ID", "platform")
    monkeypatch.setenv("SHADOWCAT_CLIENT_SECRET", "")
    done = cli("serve", "--config", study())
    assert done.status == 2 and "SHADOWCAT_CLIENT_SECRET" in done.err and not list(tmp_path.glob("*.sqlite"))
    monkeypatch.delenv("SHADOWCAT_CLIENT_ID")
    clients = tmp_path / "clients.toml"
    clients.write_text('[[client]]\nid = "a"\nsecret = "hidden"\nscopes = ["deliver"]\n')
    assert [(client.id, client.scopes) for client in read_clients(clients)] == [("a", ("deliver",))]
    clients.write_text('[[client]]\nid = "a"\nsecrets = "hidden"\n')
    done = cli("serve", "--config", study(), "--clients", clients)
    assert done.status == 2 and "client.0.secret" in done.err and "hidden" not in done.err


@pytest.mark.parametrize(
    "url", ["mysql://me:hidden@localhost/db", "sqlite://", "password=hidden", "none.sqlite"]
)
def test_a_wrong_database_is_named_without_its_password(url, cli, study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = cli("export", "--config", study(), "--database", url, "--out", "live")
    assert done.status == 2 and "database" in done.err and "hidden" not in done.err
