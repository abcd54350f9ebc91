"""The tiny checkpoint in a real server. Its answers are gibberish, which must never be spoken."""

import httpx2
import pytest

from runtime.bench.caller import calling
from tests.memory.clara.tiny import BASE, CHECKPOINT, EXPECTED
from tests.serving import serving
from tests.speech import speech


async def test_it_carries_a_spoken_turn_and_the_memory_api(tmp_path):
    query = EXPECTED["queries"][0]
    documents = [document["text"].split(": ", 1) for document in EXPECTED["documents"][:-1]]
    with serving(tmp_path, "--clara", str(CHECKPOINT), "--base-model", str(BASE)) as server:
        async with httpx2.AsyncClient(base_url=server.url, timeout=60) as client:
            for role, text in documents:
                assert (await client.post("/store", json={"role": role, "text": text})).is_success
            search = {"query": query["query"], "signals": ["latent"], "min_score": 0, "top_k": 3, "max_tokens": 12}
            found = (await client.post("/retrieve", json=search)).json()
            enriched = (await client.post("/enrich", json={"text": "I passed my driving test on 3 May."})).json()
        async with calling(server.socket_url()) as caller:
            wait, reply = await caller.ask(speech(query["query"]))
    scores = [memory["latent_score"] for memory in found["debug"]["memory_scores"]]
    assert scores == pytest.approx([query["scores"][index] for index in query["top_k"]], abs=1e-3)
    assert found["summary"] == query["answer"].strip()
    assert enriched["topic"]
    assert wait
    assert "Biscuit" in reply
