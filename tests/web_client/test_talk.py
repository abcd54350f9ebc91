"""The Talk view, typed."""

import json

from playwright.sync_api import expect


def test_a_wrong_memory_is_corrected_and_then_forgotten_under_the_reply(typist):
    page = typist.page
    typist.ask("My dog is called Basket.")
    reply = typist.ask("What is my dog called?")
    reply.get_by_role("button", name="Correct this memory").first.click()
    page.get_by_label("The memory's text").fill("My dog is called Biscuit.")
    page.keyboard.press("Enter")
    expect(reply.locator(".recalled")).to_contain_text("My dog is called Biscuit.")

    typist.button("New conversation").click()
    reply = typist.ask("What is my dog called?")
    expect(reply.locator(".words")).to_contain_text("Biscuit")
    reply.get_by_role("button", name="Forget this memory").first.click()
    typist.button("Cancel").click()
    assert "My dog is called Biscuit." in typist.stored()
    reply.get_by_role("button", name="Forget this memory").first.click()
    typist.button("Forget").click()
    expect(reply.locator(".recalled")).to_have_text("Forgotten")
    assert not [text for text in typist.stored() if "Biscuit" in text or "Basket" in text]


def test_a_lost_connection_comes_back_to_the_same_conversation_and_stays_off_the_record(visitor):
    page, sockets = visitor.page, []
    page.route_web_socket("**/v1/realtime*", lambda socket: sockets.append((socket, socket.connect_to_server())))
    visitor.open()
    visitor.choose("Speak replies to typed messages", False)
    said = visitor.ask("My bicycle is green.").locator(".words p").inner_text()
    visitor.button("Off the record").click()

    page.route("**/whoami*", lambda route: route.abort())
    for end in sockets[0]:
        end.close()
    expect(page.locator("#notices")).to_contain_text("The connection was lost")
    visitor.send("Say that again.")
    expect(page.get_by_role("textbox", name="Message")).to_have_value("Say that again.")
    page.unroute("**/whoami*")
    visitor.wait_until("idle")
    expect(page.locator("#notices")).to_be_empty()

    expect(visitor.ask("Say that again.").locator(".words p")).to_have_text(said)
    visitor.ask("My locker code is 4417.")
    expect(page.locator(".user")).to_have_count(3)
    assert visitor.stored() == ["My bicycle is green."]


def test_the_deep_answer_is_told_apart_and_its_failure_is_shown(visitor):
    def add_deep_model(socket):
        def relay(message):
            event = json.loads(message)
            socket.send(message)
            if event["type"] == "response.output_text.delta":
                socket.send(json.dumps(event | {"delta": " Here is more.", "clarion_source": "deep"}))
                socket.send(json.dumps(event | {"type": "clarion.deep_failed", "message": "It timed out."}))

        socket.connect_to_server().on_message(relay)

    visitor.page.route_web_socket("**/v1/realtime*", add_deep_model)
    visitor.open()
    visitor.choose("Speak replies to typed messages", False)
    reply = visitor.ask("Stop.")
    expect(reply.locator(".part")).to_have_text(["First responseOkay.", "Deep answer Here is more."])
    expect(reply.get_by_role("alert")).to_contain_text("The deep model failed: It timed out.")


def test_a_suggestion_is_never_sent_as_a_fact(typist):
    typist.page.get_by_role("button", name="My name is").click()
    expect(typist.page.get_by_role("textbox", name="Message")).to_have_value("My name is ")
    assert typist.events("conversation.item.create") == []


def test_a_denied_microphone_says_what_to_do(visitor):
    visitor.page.context.clear_permissions()
    visitor.page.context.grant_permissions([])
    visitor.open()
    visitor.button("Start talking").click()
    expect(visitor.page.locator("#notices")).to_contain_text("The microphone is blocked. Allow it")


def test_an_insecure_address_and_loading_models_each_say_what_to_do(visitor):
    page, insecure = visitor.page, "http://clarion.test"

    def from_the_server(route):
        route.fulfill(response=page.request.get(route.request.url.replace(insecure, visitor.url)))

    page.route(f"{insecure}/**", from_the_server)
    page.route("**/whoami*", lambda route: route.fulfill(status=503, json={"status": "loading"}))
    page.goto(insecure)
    expect(page.locator("#notices")).to_contain_text("only on localhost or over HTTPS")
    expect(page.locator("#notices")).to_contain_text("Clarion is loading its models")
