import asyncio
import re
from contextlib import closing

import httpx2
import pytest
from websockets import ConnectionClosed, InvalidStatus

from runtime.access import limits
from runtime.settings import Settings
from runtime.twilio.account import Account
from runtime.twilio.server import prepare
from tests.llm_adapters.provider_server import Reply
from tests.phone import PUBLIC, calling, parameters, ring, streaming
from tests.plugged import OWNERS_NUMBER, SILENT, free_port
from tests.speech import speech
from tests.waiting import eventually


async def test_a_caller_is_greeted_and_answered_from_their_own_memory(plugged):
    plugged.store("default", "My dog is called Rex.")
    plugged.store("phone:+14155550111", "My dog is called Biscuit.")
    plugged.deep.script(Reply("Hello."), SILENT)
    async with calling(plugged.twilio_port, "+14155550111") as phone:
        assert len(await phone.reply()) > 2000
        await phone.socket.send("not JSON")
        await phone.send("dtmf", track="inbound_track", digit="1")
        await phone.say(speech("What is my dog called?", 8000))
        assert abs(await phone.reply()).max() > 0.1
    assert re.search('Already spoken: "[^"]*Biscuit', plugged.told("user")[-1])
    assert "Rex" not in str(plugged.deep.requests[-1].body)
    assert "house__" not in str(plugged.deep.requests[-1].body)


async def test_an_interruption_clears_the_line_and_history_keeps_only_what_marks_confirmed(plugged):
    plugged.deep.script(Reply("Hello there. Bananas are yellow. Cherries are red. " + "Plums are purple. " * 9), SILENT)
    async with calling(plugged.twilio_port, OWNERS_NUMBER) as phone:
        await phone.until(lambda: len(phone.audio) > 8000)
        phone.stalled = True
        await phone.until(lambda: len(phone.audio) > 4 * 8000)
        asked = len(plugged.deep.requests)
        await phone.say(speech("I keep my bicycle in the garage.", 8000))
        await phone.until(lambda: len(plugged.deep.requests) > asked)
        assert phone.cleared == 1
    [heard] = plugged.told("assistant")
    assert heard.startswith("Hello")
    assert "Cherries" not in heard
    assert "house__light_switch" in str(plugged.deep.requests[-1].body)
    assert eventually(lambda: any("garage" in text for text in plugged.memories("owner")))


async def test_requests_need_twilios_signature_and_a_ticket_works_once(plugged):
    port = plugged.twilio_port
    assert (await ring(port, "+14155550112", token="another")).status_code == 403
    ticket = parameters((await ring(port, "+14155550112")).text)
    with pytest.raises(InvalidStatus):
        async with streaming(port, ticket, token="another"):
            pass
    plugged.deep.script(Reply("Hello."))
    async with streaming(port, ticket) as phone:
        assert '"media"' in await phone.socket.recv()
    async with streaming(port, ticket | {"user_id": "owner"}) as phone:
        with pytest.raises(ConnectionClosed, match="1008"):
            await phone.socket.recv()


def test_a_tunnel_reaches_no_memory(plugged):
    phone_port = f"http://127.0.0.1:{plugged.twilio_port}"
    for path in ("/", "/memories", "/mcp", "/v1/realtime", "/metrics"):
        assert httpx2.get(phone_port + path).status_code == 404
    assert httpx2.post(f"{phone_port}/twilio/voice", data={"From": OWNERS_NUMBER}).status_code == 403
    assert httpx2.post(f"{phone_port}/twilio/voice", content=b"x" * 70_000).status_code == 413
    assert httpx2.get(f"{plugged.url}/memories", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 403


async def test_a_webhook_whose_body_never_comes_is_dropped(monkeypatch):
    monkeypatch.setenv("TWILIO_AUTH_TOKEN", "token")
    monkeypatch.setattr(limits, "PATIENCE_S", 0.5)
    settings = Settings(twilio_url=PUBLIC, twilio_port=free_port())
    async with prepare(settings)(services=None), asyncio.timeout(20):
        reader, writer = await asyncio.open_connection("127.0.0.1", settings.twilio_port)
        with closing(writer):
            writer.write(b"POST /twilio/voice HTTP/1.1\r\nContent-Length: 9\r\n\r\n")
            assert b"408" in await reader.readline()


def test_a_number_opens_its_own_memory_and_withheld_numbers_share_none(monkeypatch):
    monkeypatch.setenv("TWILIO_AUTH_TOKEN", "token")
    account = Account.of(Settings(twilio_url=f"{PUBLIC}/twilio/voice/", twilio_users="+1 (415) 555-0100 = ann,"))
    assert account.url == PUBLIC
    assert account.user("+14155550100", "CA1") == "ann"
    assert account.user("+14155550101", "CA1") == "phone:+14155550101"
    assert {account.user(number, "CA1") for number in ("anonymous", "+266696687", "", "default")} == {"phone:CA1"}


@pytest.mark.parametrize(
    ("token", "flags", "cause"),
    [
        ("", {"twilio_url": PUBLIC}, "TWILIO_AUTH_TOKEN"),
        ("token", {"twilio_url": "http://phone.example.com"}, "--twilio-url"),
        ("token", {"twilio_url": PUBLIC, "twilio_users": "ann"}, "NUMBER=USER"),
    ],
)
def test_bad_settings_are_named(monkeypatch, token, flags, cause):
    monkeypatch.setenv("TWILIO_AUTH_TOKEN", token)
    with pytest.raises(ValueError, match=cause):
        Account.of(Settings(**flags))
