"""Typed messages, when the server hangs or dies."""

import signal
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.serving import serving

FACTS = ["My bicycle is green.", "My dog is called Biscuit."]


def test_messages_typed_while_the_server_hangs_are_flagged_and_kept_after_its_restart(new_tab, tmp_path):
    with serving(tmp_path) as server:
        tab = new_tab(server.url)
        tab.open()
        server.process.send_signal(signal.SIGSTOP)
        try:
            for fact in FACTS:
                tab.send(fact)
            expect(tab.page.locator("#notices")).to_contain_text("Clarion is not answering.")
            expect(tab.page.locator(".user .fate")).to_have_text(["Not saved yet"] * 2)
        finally:
            server.process.kill()
    with serving(tmp_path, "--port", str(urlsplit(server.url).port)):
        expect(tab.page.locator(".user[data-fate=kept] p")).to_have_text(FACTS)
        expect(tab.page.locator("#notices")).to_be_empty()
        assert sorted(tab.stored()) == FACTS


def test_a_held_message_outlives_a_reload_and_is_stored_once(new_tab, house):
    tab = new_tab(house.url)
    tab.open()
    with house.hanging():
        tab.send(FACTS[0])
        tab.page.goto("about:blank")
    for _ in range(2):
        tab.open()
        expect(tab.page.locator(".user[data-fate=kept] p")).to_have_text(FACTS[:1])
        tab.page.goto("about:blank")
    assert len(tab.events("conversation.item.create")) == 2
    assert tab.stored() == FACTS[:1]


def test_a_message_typed_off_the_record_is_not_sent_again_on_it(new_tab, house):
    tab = new_tab(house.url)
    tab.open()
    with house.hanging():
        tab.button("Off the record").click()
        tab.send("My locker code is 4417.")
        tab.button("Off the record").click()
        assert "4417" not in tab.page.evaluate("JSON.stringify(sessionStorage)")
    expect(tab.page.locator(".user .fate")).to_have_text("Not sent")
    tab.ask(FACTS[0])
    assert tab.stored() == FACTS[:1]
