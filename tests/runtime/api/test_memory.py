import httpx2
import pytest
from fastapi import FastAPI
from sqlalchemy import event

from memory.service import MemoryService
from runtime.api.memory import router
from tests.waiting import eventually


@pytest.fixture
async def client(tmp_path):
    app = FastAPI()
    app.include_router(router)
    async with (
        MemoryService.open(tmp_path) as app.state.memory,
        httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost") as client,
    ):
        client.memory = app.state.memory
        yield client


async def call(client, method, path, **body):
    response = await client.request(method, path, **{"params" if method in ("GET", "DELETE") else "json": body})
    return response.raise_for_status().json()


async def store(client, text, **body):
    return (await call(client, "POST", "/store", text=text, **body))["memory_id"]


async def store_drawn(client, *texts):
    """With their facts drawn, as a server does by itself."""
    ids = [await store(client, text) for text in texts]
    await client.memory.draw("default")
    return ids


async def test_store_and_retrieve(client):
    said = {"timestamp": "2026-06-01T21:00:00-05:00", "anything": [1]}
    stored = await call(client, "POST", "/store", text="My dog is called Biscuit.", session_id="s", metadata=said)
    assert stored == {"memory_id": 1, "mse_loss": 0, "shape": [384], "message": "Memory stored."}
    await store(client, "ok")
    found = await call(client, "POST", "/retrieve", query="What is my dog called?")
    [hit] = found["memories"]
    assert (hit["id"], hit["timestamp"], hit["metadata"]["anything"]) == (1, said["timestamp"], [1])
    assert 0.5 < hit["score"] <= 1
    assert found["summary"] == hit["text"]
    assert hit["text"] in found["formatted"]
    assert (found["debug"]["total_memories"], found["debug"]["used_for_generation"]) == (2, 1)
    bare = await call(client, "POST", "/retrieve", query="my dog", gen_top_k=0, debug=False, min_score=0)
    assert (bare["summary"], bare["debug"], len(bare["memories"])) == ("", None, 2)
    nothing = await call(client, "POST", "/retrieve", query="How do volcanoes form?")
    assert (nothing["has_memories"], nothing["formatted"]) == (False, "")


async def test_health_stats_and_classify(client):
    await store(client, "I keep bees.")
    health, stats = await call(client, "GET", "/health"), await call(client, "GET", "/stats")
    assert (health["status"], health["total_memories"], stats["total_memories"], stats["pending"]) == ("ok", 1, 1, 1)
    await client.memory.draw("default")
    assert (await call(client, "GET", "/stats"))["pending"] == 0
    verdicts = [(await call(client, "POST", "/classify", text=text))["classification"] for text in ("ok", "who's Max?")]
    assert verdicts == ["FILLER", "SEARCH"]


async def test_facts_are_listed_with_their_sources_and_go_with_them(client):
    said = "2026-06-01T21:00:00-05:00"
    guest = await store(client, "I keep bees.", metadata={"timestamp": said, "speaker": "Ana"})
    _, birch = await store_drawn(client, "I work at Alder.", "I work at Birch now.")
    page = await call(client, "GET", "/facts")
    job, bees = page["facts"]
    assert (page["total"], "Birch" in job["text"], "bees" in bees["text"]) == (2, True, True)
    assert [[source["id"] for source in fact["memories"]] for fact in (job, bees)] == [[birch], [guest]]
    assert (job["speaker"], bees["speaker"], bees["timestamp"]) == (None, "Ana", said)
    assert await call(client, "GET", "/facts", limit=1, offset=1) == page | {"offset": 1, "limit": 1, "facts": [bees]}
    assert (await call(client, "GET", "/facts", offset=10**30))["facts"] == []
    assert (await client.get("/facts?limit=-1")).status_code == 422
    await call(client, "DELETE", f"/memories/{birch}")
    assert (await call(client, "GET", "/facts"))["facts"] == [bees]


def test_a_server_finds_a_change_by_itself(server, user):
    def get(path):
        return httpx2.get(f"{server.url}{path}", params={"user_id": user}, timeout=60).json()

    for text in ("I work at Alder.", "I work at Birch now."):
        httpx2.post(f"{server.url}/store", json={"text": text, "user_id": user}, timeout=60).raise_for_status()
    eventually(lambda: get("/stats")["pending"] == 0, seconds=120)
    [fact] = get("/facts")["facts"]
    assert "Birch" in fact["text"]


def test_enrich_with_the_real_local_model(server):
    content, filler = (
        httpx2.post(f"{server.url}/enrich", json={"text": text}, timeout=120).json()
        for text in ("My sister had her baby today!", "ok thanks")
    )
    assert (content["classification"], content["topic"], content["summary"]) == ("SEARCH", "family", None)
    assert 1 <= len(content["emotions"]) <= 3
    assert (filler["classification"], filler["emotions"], filler["topic"]) == ("FILLER", None, None)


async def test_browse_edit_and_delete(client):
    await store(client, "I live in Leeds.", metadata={"timestamp": "2020-01-01", "topic": "home"})
    porto = await store(client, "I live in Porto now.")
    await store(client, "My flat in Porto is by the river.", metadata={"timestamp": "2021-01-01"})
    await client.memory.draw("default")
    page = await call(client, "GET", "/memories", limit=2, offset=1)
    assert (page["total"], [one["id"] for one in page["memories"]]) == (3, [3, 1])
    assert (await call(client, "GET", "/memories", search="porto", until="2021-01-01"))["total"] == 1
    assert (await call(client, "GET", "/memories/facets"))["topic"] == {"home": 1}
    detail = await call(client, "GET", f"/memories/{porto}")
    assert [[one["id"] for one in detail[part]] for part in ("earlier_versions", "related")] == [[1], [3]]
    edited = await call(client, "PATCH", f"/memories/{porto}", text="I live in Braga now.", pinned=True)
    assert (edited["id"], edited["text"], edited["pinned"]) == (porto, "I live in Braga now.", True)
    assert (await call(client, "DELETE", f"/memories/{porto}"))["ids"] == [porto, 4]  # and its old wording
    assert (await client.get(f"/memories/{porto}")).status_code == 404


async def test_forget(client):
    ids = [await store(client, text) for text in ("My gate code is 4471.", "I keep bees.", "I like tea.")]
    assert (await call(client, "POST", "/forget", query="gate code", dry_run=True))["ids"] == ids[:1]
    assert (await call(client, "POST", "/forget", query="gate code"))["ids"] == ids[:1]
    assert (await call(client, "POST", "/forget", ids=ids[:2]))["ids"] == ids[1:2]
    assert (await call(client, "POST", "/forget", everything=True))["forgotten"] == 1


async def test_a_confirmation_erases_exactly_what_was_listed_or_nothing(client):
    tesco, boots = await store_drawn(client, "I work at Tesco.", "I work at Boots now.")
    asked = {"ids": [boots], "earlier_versions": True}
    stale = await call(client, "POST", "/forget", **asked, dry_run=True)
    copy = await store(client, "I work at Boots now.", session_id="another")
    refusal = await client.post("/forget", json=asked | {"confirmation": stale["confirmation"]})
    assert (refusal.status_code, (await call(client, "GET", "/memories"))["total"]) == (409, 3)
    listed = await call(client, "POST", "/forget", **asked, dry_run=True)
    assert (listed["forgotten"], [one["id"] for one in listed["memories"]]) == (3, [boots, tesco, copy])
    done = await call(client, "POST", "/forget", **asked, confirmation=listed["confirmation"])
    assert (done["forgotten"], done["ids"]) == (3, listed["ids"])
    assert (await call(client, "GET", "/memories"))["total"] == 0


async def test_an_earlier_version_that_was_not_listed_stays_outdated(client):
    tesco, boots = await store_drawn(client, "I work at Tesco.", "I work at Boots now.")
    assert (await call(client, "DELETE", f"/memories/{boots}"))["ids"] == [boots]
    assert not (await call(client, "POST", "/retrieve", query="Where do I work?", facts_only=True))["has_memories"]
    detail = await call(client, "GET", f"/memories/{tesco}")
    assert (detail["superseded_by"], detail["earlier_versions"]) == (tesco, [])


async def test_one_line_of_a_document_is_forgotten(client):
    whole = await store(client, "Bins go out on Monday.\nThe safe code is 4471.\nThe shed is green.", role="document")
    listed = await call(client, "POST", "/forget", query="safe code", dry_run=True)
    assert (listed["forgotten"], listed["ids"], listed["memories"][0]["text"]) == (1, [], "The safe code is 4471.")
    done = await call(client, "POST", "/forget", query="safe code", confirmation=listed["confirmation"])
    [rest] = done["trimmed"]
    assert done["ids"] == [whole]
    assert rest["text"] == listed["trimmed"][0]["text"] == "Bins go out on Monday.\nThe shed is green."
    for line, status in (("The shed is red.", 422), ("The shed is green.", 200)):
        assert (await client.post("/forget", json={"ids": [rest["id"]], "lines": [line]})).status_code == status
    assert [one["text"] for one in (await call(client, "GET", "/memories"))["memories"]] == ["Bins go out on Monday."]


async def test_a_failing_store_does_not_say_where_it_is(client, tmp_path, caplog):
    def refuse(*_):
        raise OSError(28, "No space left on device", str(tmp_path))

    engine = client.memory.database.engine
    event.listen(engine, "commit", refuse)
    response = await client.post("/store", json={"text": "I keep bees."})
    event.remove(engine, "commit", refuse)
    assert response.status_code == 503
    assert str(tmp_path) not in response.text
    assert "No space left on device" in response.text
    assert str(tmp_path) in caplog.text


async def test_another_user_learns_nothing_from_any_route_not_even_a_count(client):
    bodies = {"/retrieve": {"query": "gate code", "min_score": 0}, "/forget": {"query": "gate code"}}
    changing = {"timestamp", "time_ms", "search_time_ms", "generate_time_ms"}

    async def everything_seen():
        seen = []
        for route in router.routes:
            [method], path = route.methods, route.path_format.format(memory_id=1)
            if path != "/store":
                body = bodies.get(path, {"text": "gate code"})
                response = await client.request(method, path, params={"user_id": "other"}, json=body)
                seen.append(response.json(object_hook=lambda one: {k: one[k] for k in one.keys() - changing}))
        return seen

    before = await everything_seen()
    secret = await store(client, "The gate code is 4471.", metadata={"tags": ["codes"], "source": "diary"})
    assert await everything_seen() == before
    await client.memory.draw("default")
    assert await everything_seen() == before
    assert (await call(client, "GET", f"/memories/{secret}"))["text"] == "The gate code is 4471."


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/store", "{}", "text"),
        ("/store", '{"text": "private", "role": "king"}', "role"),
        ("/store", '{"text": "private", "supersedes": 99999999999999999999}', "supersedes"),
        ("/store", '{"text": "private", "metadata": {"timestamp": "soon"}}', "timestamp"),
        ("/store", '{"text": "private", "session_id": "\\u0000"}', "session_id"),
        ("/store", '{"text": "private', "JSON"),
        ("/retrieve", '{"query": "private", "timezone": "../Mars"}', "timezone"),
        ("/retrieve", '{"query": "private", "signals": ["latent"]}', "CLaRa"),
        ("/retrieve", '{"query": "private", "top_k": 0}', "top_k"),
        ("/forget", '{"query": " "}', "exactly one"),
        ("/forget", '{"query": "private", "lines": ["private"]}', "exactly one id"),
    ],
)
async def test_bad_input_gets_its_cause_and_no_echo(client, path, body, cause):
    response = await client.post(path, content=body, headers={"content-type": "application/json"})
    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert "private" not in response.text


async def test_associations_and_links_come_with_their_reasons(client):
    friend, bakery = [await store(client, text) for text in ("My best friend is Marisol.", "Marisol runs a bakery.")]
    found = await call(client, "POST", "/retrieve", query="What does my best friend do?", associate=True)
    [step] = found["associations"]
    assert (step["id"], step["via"], step["path"]) == (bakery, "Marisol", [{"id": friend, "via": "Marisol"}])
    assert found["formatted"].count("bakery") == 1
    [linked] = (await call(client, "GET", f"/memories/{bakery}"))["related"]
    assert (linked["id"], linked["via"], 0.5 < linked["score"] <= 1) == (friend, "Marisol", True)
