"""Off the record, as the page shows and keeps it."""

from playwright.sync_api import expect

from tests.runtime.access.house import Nodding

SECRET = "My locker code is 4417."


def test_unkept_lines_look_different_and_the_state_shows_in_every_view(typist):
    page, banner = typist.page, typist.page.locator("#off-record")
    typist.ask("My bicycle is green.")
    expect(banner).to_be_hidden()
    typist.button("Off the record").click()
    typist.ask(SECRET)
    expect(page.locator(".line .fate")).to_have_text(["", "", "Not kept", "Not kept"])
    expect(page.locator(".user").last).to_have_css("outline-style", "dashed")
    for view in ("Memory", "Latency"):
        page.get_by_role("link", name=view, exact=True).click()
        expect(banner).to_be_visible()
    page.reload()
    expect(banner).to_have_text("Off the record. Clarion keeps nothing that you say.")

    page.get_by_role("link", name="Talk", exact=True).click()
    typist.wait_until("idle")
    typist.ask("Go back on the record.")
    expect(banner).to_be_hidden()
    assert typist.stored() == ["My bicycle is green."]


def test_with_a_deep_model_the_page_says_that_its_provider_still_receives_the_words(new_tab, house):
    house.app.state.services.deep["nodding"] = Nodding()
    tab = new_tab(house.url)
    banner = tab.page.locator("#off-record")
    tab.open()
    tab.button("Off the record").click()
    expect(banner).to_contain_text("The provider of the deep model (nodding) still receives it.")
    tab.button("Settings").click()
    tab.page.get_by_label("Deep model").select_option("none")
    expect(banner).to_have_text("Off the record. Clarion keeps nothing that you say.")


def test_joining_a_conversation_that_was_left_off_the_record_shows_it(typist):
    typist.button("Off the record").click()
    typist.ask(SECRET)
    typist.page.evaluate("user => sessionStorage.removeItem(`clarion.${user}.offRecord`)", typist.user)
    typist.page.reload()
    expect(typist.page.locator("#off-record")).to_be_visible()
    typist.wait_until("idle")
    typist.ask(SECRET)
    assert typist.stored() == []


def test_the_button_counts_when_it_is_pressed_while_the_socket_opens(visitor):
    held = []
    visitor.page.route_web_socket("**/v1/realtime*", lambda socket: held.append(socket))
    visitor.page.goto(f"{visitor.url}/?user_id={visitor.user}")
    visitor.wait_for(lambda: held)
    visitor.button("Off the record").click()
    held[0].connect_to_server()
    visitor.wait_until("idle")
    visitor.ask(SECRET)
    expect(visitor.page.locator("#off-record")).to_be_visible()
    assert visitor.stored() == []


def test_speech_stays_off_the_record_when_the_button_is_pressed_before_its_turn_ends(visitor):
    visitor.will_say("My bicycle is green, " + "and it has a very loud bell on it, " * 2)
    visitor.open()
    visitor.button("Off the record").click()
    visitor.button("Start talking").click()
    visitor.wait_until("hearing")
    visitor.button("Off the record").click()
    expect(visitor.replies.first.locator(".fate")).to_have_text("Not kept")
    expect(visitor.page.locator(".user .fate").first).to_have_text("Not kept")
    expect(visitor.page.locator(".user").first).to_contain_text("green")
    assert not [text for text in visitor.stored() if "green" in text]


def test_in_push_to_talk_space_talks_and_leaves_the_focused_button_alone(visitor):
    visitor.will_say_nothing()
    visitor.open()
    visitor.choose("Push to talk", True)
    visitor.button("Off the record").click()
    visitor.page.keyboard.down("Space")
    visitor.wait_until("hearing")
    visitor.page.keyboard.up("Space")
    expect(visitor.button("Off the record")).to_have_attribute("aria-pressed", "true")
    visitor.page.keyboard.press("Enter")
    expect(visitor.button("Off the record")).to_have_attribute("aria-pressed", "false")
