"""Signing in and out, on a server that has keys."""

import asyncio

import pytest
from playwright.sync_api import expect

SECRET = "My gate code is marzipan."
WATCH_MICROPHONE = """
    const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wanted) => (window.stream = await ask(wanted));
"""
EVERYTHING = "() => document.documentElement.outerHTML + JSON.stringify([sessionStorage, localStorage, location.href])"


@pytest.fixture
def keys(house):
    keys = {name: house.key(name) for name in ("ann", "bob")}
    house.store(keys["ann"], SECRET)
    return keys


def sign_in(tab, key):
    tab.page.get_by_label("Key", exact=True).fill(key)
    tab.page.keyboard.press("Enter")


def signed_in(new_tab, house, key):
    tab = new_tab(house.url)
    tab.page.goto(house.url)
    sign_in(tab, key)
    tab.wait_until("idle")
    tab.choose("Speak replies to typed messages", False)
    return tab


def revoke(house, key):
    house.run(asyncio.to_thread(house.cli, "revoke", key))  # Playwright holds this thread's event loop


def sign_out(tab):
    tab.button("Settings").click()
    tab.button("Sign out").click()


def test_a_key_is_asked_for_and_kept_and_its_user_is_shown(new_tab, house, keys):
    tab = new_tab(house.url)
    tab.page.goto(house.url)
    sign_in(tab, "wrong-key")
    expect(tab.page.get_by_role("alert")).to_have_text("That key was not accepted.")
    sign_in(tab, f" {keys['ann']} ")
    tab.wait_until("idle")
    tab.open()  # which names another user, in vain
    expect(tab.page.locator("#who")).to_have_text("Signed in as ann")
    expect(tab.ask("What is my gate code?")).to_contain_text("marzipan")


def test_signing_out_in_one_tab_clears_the_others_and_the_next_person_gets_their_own_memory(new_tab, house, keys):
    first, talking, reading = signed_in(new_tab, house, keys["ann"]), new_tab(house.url), new_tab(house.url)
    talking.open()
    expect(talking.ask("What is my gate code?")).to_contain_text("marzipan")
    reading.open("memories/1")
    expect(reading.page.locator(".full-text")).to_have_text(SECRET)

    sign_out(first)
    for tab in (first, talking, reading):
        expect(tab.page.get_by_role("dialog", name="Sign in")).to_be_visible()
        left = tab.page.evaluate(EVERYTHING)
        assert "gate code" not in left
        assert keys["ann"] not in left
    first.wait_for(lambda: house.app.state.services.callers == 0)

    sign_in(first, keys["bob"])
    for tab in (first, talking, reading):
        expect(tab.page.locator("#who")).to_have_text("Signed in as bob")
    talking.wait_until("idle")
    talking.ask("My bicycle is green.")
    assert house.texts(keys["ann"], search="bicycle") == []
    assert house.texts(keys["bob"]) == ["My bicycle is green."]


def test_the_server_ends_the_socket_of_a_tab_that_did_not_hear_of_the_sign_out(new_tab, house, keys):
    first, deaf = signed_in(new_tab, house, keys["ann"]), new_tab(house.url)
    deaf.page.add_init_script("addEventListener('storage', (event) => event.stopImmediatePropagation())")
    deaf.open()
    with house.socket(keys["ann"]):  # her phone
        first.wait_for(lambda: house.app.state.services.callers == 3)
        deaf.page.route("**/whoami*", lambda route: route.abort())
        sign_out(first)
        expect(deaf.page.locator("#notices")).to_contain_text("The connection was lost")
        deaf.page.unroute("**/whoami*")
        expect(deaf.page.get_by_role("dialog", name="Sign in")).to_be_visible()
        first.wait_for(lambda: house.app.state.services.callers == 1)


def test_signing_out_clears_the_page_and_closes_the_microphone_though_no_new_page_comes(new_tab, house, keys):
    tab = signed_in(new_tab, house, keys["ann"])
    tab.page.evaluate(f"() => {{ {WATCH_MICROPHONE} }}")
    tab.ask("What is my gate code?")
    tab.will_say_nothing()
    tab.button("Start talking").click()
    tab.wait_until("listening")
    tab.page.route(f"{house.url}/", lambda route: route.fulfill(status=204))  # which leaves the old page up
    sign_out(tab)
    tab.wait_for(lambda: house.app.state.services.callers == 0)
    assert tab.page.evaluate("stream.active") is False
    assert "gate code" not in tab.page.evaluate(EVERYTHING)


def test_a_revoked_key_is_said_to_be_and_leaves_nothing_for_the_next_user(new_tab, house, keys):
    tab = signed_in(new_tab, house, keys["ann"])
    page, draft = tab.page, tab.page.get_by_role("textbox", name="Message")
    tab.ask("What is my gate code?")
    tab.button("Off the record").click()
    draft.fill("A draft about my gate code")
    tab.will_say_nothing()
    tab.button("Start talking").click()
    page.get_by_role("link", name="Memory", exact=True).click()
    expect(tab.entries).to_contain_text([SECRET])

    revoke(house, keys["ann"])
    expect(page.get_by_role("alert")).to_contain_text("That key was revoked.")
    assert "gate code" not in page.evaluate(EVERYTHING)
    sign_in(tab, keys["bob"])
    expect(page.get_by_role("heading", name="No memories yet")).to_be_visible()
    page.get_by_role("link", name="Talk", exact=True).click()
    tab.wait_until("idle")
    expect(draft).to_have_value("")
    expect(tab.button("Start talking")).to_be_visible()
    expect(page.locator(".line, #off-record *")).to_have_count(0)


def test_a_tab_with_no_socket_learns_of_the_first_key_and_of_a_revocation(new_tab, house):
    house.store(None, SECRET)
    tab = new_tab(house.url)
    tab.page.goto(f"{house.url}/#/memories")
    expect(tab.entries).to_have_count(1)
    key = house.key("default")
    expect(tab.page.get_by_role("dialog", name="Sign in")).to_be_visible()
    expect(tab.entries).to_have_count(0)

    sign_in(tab, key)
    expect(tab.entries).to_have_count(1)
    revoke(house, key)
    expect(tab.page.get_by_role("alert")).to_contain_text("revoked")
    expect(tab.entries).to_have_count(0)


def test_a_tab_that_was_away_does_not_send_the_last_users_message_for_the_next(new_tab, house, keys):
    first, away = signed_in(new_tab, house, keys["ann"]), new_tab(house.url)
    away.open()
    with house.hanging():
        away.send("My locker code is 4417.")
        away.page.goto("about:blank")
    sign_out(first)
    sign_in(first, keys["bob"])
    first.wait_until("idle")
    away.open()
    away.ask("My bicycle is green.")
    assert house.texts(keys["bob"]) == ["My bicycle is green."]
