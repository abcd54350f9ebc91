"""The page says what will go, and exactly that goes."""

import json

from playwright.sync_api import expect

from tests.memory.importers.samples import gpt, gpt_message

LINES = ["The boiler is serviced in May.", "The safe code is 4417.", "The bins go out on Tuesday."]


def ask_to_forget(visitor, text):
    visitor.entries.filter(has_text=text).click()
    expect(visitor.page.locator(".full-text")).to_contain_text(text)
    visitor.button("Forget").click()
    return visitor.page.locator(".in-place")


def confirm(form):
    form.get_by_role("button", name="Forget").click()


def test_the_confirmation_counts_and_lists_what_goes_and_every_tab_drops_those_rows(visitor, new_tab):
    chats = [
        gpt("I use Python at work.", gpt_message("Python suits that kind of job.", role="assistant")),
        gpt("Which snake is longest?", gpt_message("The reticulated Python is.", role="assistant"), id="c2"),
    ]
    query = {"user_id": visitor.user, "name": "conversations.json"}
    assert visitor.page.request.post(f"{visitor.url}/import", params=query, data=json.dumps(chats).encode()).ok
    other = new_tab(visitor.url)
    for tab in (other, visitor):
        tab.open("memories")
        expect(tab.entries).to_have_count(4)
    form = ask_to_forget(visitor, "I use Python")
    expect(form.locator(".question")).to_have_text("Forget 2 memories for good?")
    expect(form.locator(".going p")).to_have_text(["I use Python at work.", "Python suits that kind of job."])
    confirm(form)
    left = ["Which snake is longest?", "The reticulated Python is."]
    for tab in (visitor, other):
        expect(tab.entries.locator(".memory-text")).to_have_text(left)
    assert sorted(visitor.stored()) == sorted(left)


def test_an_earlier_version_is_listed_and_goes_too(typist):
    typist.ask("I work at Tesco.")
    typist.store("I work at Boots now.")
    typist.wait_for(lambda: any(each["superseded_by"] for each in typist.call("memories")["memories"]))
    typist.page.get_by_role("link", name="Memory", exact=True).click()
    form = ask_to_forget(typist, "I work at Boots now.")
    expect(form.locator(".going li", has_text="I work at Tesco.")).to_contain_text("An earlier version")
    confirm(form)
    expect(typist.entries).to_have_count(0)
    typist.page.get_by_role("link", name="Talk", exact=True).click()
    expect(typist.ask("Where do I work?")).not_to_contain_text("Tesco")


def test_a_version_whose_successor_was_forgotten_stays_outdated_and_links_nowhere(visitor):
    old = visitor.store("I work at Tesco.")
    new = visitor.call("store", {"text": "I work at Boots now.", "supersedes": old})["memory_id"]
    visitor.call("forget", {"ids": [new]})
    visitor.open(f"memories/{old}")
    expect(visitor.page.locator("p.newer")).to_have_text("Replaced by a memory that has since been forgotten.")
    expect(visitor.entries).to_contain_text(["Replaced"])


def test_nothing_goes_that_was_not_listed(visitor):
    dog = visitor.store("My dog is called Basket.")
    visitor.open("memories")
    form = ask_to_forget(visitor, "Basket")
    expect(form.locator(".question")).to_have_text("Forget 1 memory for good?")
    visitor.page.request.patch(
        f"{visitor.url}/memories/{dog}", data={"user_id": visitor.user, "text": "My dog is called Biscuit."}
    )
    confirm(form)
    expect(form).to_contain_text("nothing was forgotten")
    expect(form.locator(".question")).to_have_text("Forget 2 memories for good?")
    assert "My dog is called Biscuit." in visitor.stored()
    confirm(form)
    expect(visitor.entries).to_have_count(0)
    assert visitor.stored() == []


def test_one_line_of_a_document_is_forgotten_and_the_rest_stays(visitor):
    page, rest = visitor.page, f"{LINES[0]}\n{LINES[2]}"
    visitor.store("\n".join(LINES), role="document")
    visitor.open("memories")
    form = ask_to_forget(visitor, "boiler")
    visitor.button("Continue").click()
    expect(form.get_by_role("alert")).to_have_text("Choose at least one line.")
    form.get_by_label(LINES[1]).check()
    visitor.button("Continue").click()
    expect(form.locator(".question")).to_have_text("Forget this part of 1 memory for good? The rest of it stays.")
    expect(form.locator(".going p")).to_have_text([LINES[1]])
    confirm(form)
    expect(page.locator(".full-text")).to_have_text(rest)
    expect(visitor.entries.locator(".memory-text")).to_have_text([rest])
    assert visitor.stored() == [rest]

    form = ask_to_forget(visitor, "boiler")
    form.get_by_label("All of them").check()
    visitor.button("Continue").click()
    expect(form.locator(".question")).to_have_text("Forget 1 memory for good?")
    confirm(form)
    expect(visitor.entries).to_have_count(0)


def test_one_sentence_of_a_long_paragraph_is_forgotten_under_a_reply(typist):
    sentences = [*LINES, *(f"Shelf {number} in the larder holds jam." for number in range(5))]
    typist.store(" ".join(sentences), role="document")
    reply = typist.ask("When is the boiler serviced?")
    reply.get_by_role("button", name="Forget this memory").click()
    reply.get_by_label(LINES[1]).check()
    typist.button("Continue").click()
    typist.button("Forget").click()
    expect(reply.locator(".in-place")).to_have_count(0)
    expect(reply.locator(".recalled")).to_contain_text(f"{LINES[0]} {LINES[2]}")
    assert " ".join(each for each in sentences if each != LINES[1]) in typist.stored()


def test_what_is_forgotten_in_conversation_leaves_the_page_too(typist):
    typist.ask("My bicycle is green.")
    typist.ask("My safe code is 4417.")
    reply = typist.ask("What is my safe code?")
    expect(reply.locator(".recalled")).to_contain_text("4417")
    typist.ask("Forget my safe code.")
    typist.ask("Yes.")
    expect(reply.locator(".recalled")).to_have_text("Forgotten")
    expect(typist.page.locator(".user .fate")).to_have_text(["", *["Not kept"] * 4])
