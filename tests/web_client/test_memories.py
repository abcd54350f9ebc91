"""The Memory view."""

import json
from pathlib import Path

from playwright.sync_api import expect

from tests.memory.importers.samples import gpt, gpt_message

HTML = '<img src=x onerror="document.title=1"><script>alert(1)</script><b>bold</b>'


def drop(page, name, text):
    carrying = """([name, text]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], name));
        return transfer;
    }"""
    page.dispatch_event(".timeline", "drop", {"dataTransfer": page.evaluate_handle(carrying, [name, text])})


def test_search_filters_and_regions_narrow_the_timeline(visitor):
    page, texts = visitor.page, visitor.page.locator(".entry .memory-text")
    visitor.store("My sister visits in May.", topic="family", emotions=["joy"], timestamp="2026-06-01T23:30:00Z")
    visitor.store("The cat hates the vet.", topic="pets", emotions=["worry"], timestamp="2026-05-01T10:00:00Z")
    visitor.store("The report is due.", topic="work", emotions=["worry"], source="diary", timestamp="2026-04-01")
    visitor.open("memories")
    expect(page.locator(".day h2").first).to_contain_text("2 June 2026")  # past midnight in the reader's zone

    page.get_by_role("searchbox").fill("sist")
    expect(texts).to_have_text(["My sister visits in May."])
    page.get_by_label("Emotion", exact=True).select_option("worry")
    visitor.button("Clear the filters").click()
    page.get_by_label("Source").select_option("diary")
    expect(texts).to_have_text(["The report is due."])
    page.get_by_label("Source").select_option("")
    visitor.button("People").click()
    expect(texts).to_have_text(["My sister visits in May.", "The cat hates the vet."])

    brain = page.locator("canvas.ready")
    box = brain.bounding_box()
    brain.click(position={"x": 0.75 * box["width"], "y": 0.3 * box["height"]})
    expect(visitor.button("Planning")).to_have_attribute("aria-pressed", "true")
    expect(texts).to_have_text(["The report is due."])
    visitor.entries.first.click()
    expect(page.locator(".regions .lit")).to_have_text(["Emotion", "Planning"])


def test_a_memory_is_edited_pinned_and_forgotten_by_keyboard(visitor):
    page, detail = visitor.page, visitor.page.get_by_role("article")
    visitor.store("My dog is called Basket.")
    visitor.store("My dog loves the beach.")
    visitor.open("memories")
    visitor.entries.first.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(detail).to_be_focused()
    expect(detail.locator(".graph").get_by_role("link", name="My dog loves the beach.")).to_be_visible()

    visitor.button("Edit").press("Enter")
    page.get_by_label("The memory's text").fill("My dog is called Biscuit.")
    page.keyboard.press("Enter")
    expect(detail.locator("h3:text('Earlier versions') + ul")).to_contain_text("My dog is called Basket.")
    visitor.button("Pin").press("Enter")
    expect(visitor.entries.filter(has_text="Biscuit")).to_contain_text("Pinned")
    expect(detail).to_contain_text("permanent")

    visitor.button("Forget").press("Enter")
    expect(visitor.button("Cancel")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(detail).to_be_hidden()
    expect(visitor.entries).to_have_count(1)
    assert visitor.stored() == ["My dog loves the beach."]


def test_html_is_shown_as_text_everywhere(typist):
    page = typist.page
    typist.store(f"My parrot is called {HTML}", source=HTML, topic=HTML, emotions=[HTML], speaker=HTML, **{HTML: HTML})
    typist.store(f"My parrot sleeps in the kitchen {HTML}")
    typist.ask(f"What is my parrot called? {HTML}")
    expect(page.locator(".user")).to_contain_text(HTML)
    reply = typist.ask("Where does my parrot sleep?")
    expect(reply.locator(".recalled").first).to_contain_text("<img src=x")
    page.get_by_role("link", name="Memory", exact=True).click()
    typist.entries.last.click()
    expect(page.locator(".full-text")).to_have_text(f"My parrot is called {HTML}")
    expect(page.locator(".detail dd").last).to_have_text(HTML)
    typist.button("Connections").click()
    expect(
        page.locator(".connections").get_by_role("link", name=f"My parrot sleeps in the kitchen {HTML}")
    ).to_be_visible()
    expect(page.locator("main :is(img[src=x], script, b)")).to_have_count(0)


def test_a_dropped_file_is_imported_read_to_its_end_and_exported(visitor):
    page, facts = visitor.page, [f"Shelf {number} holds jam." for number in range(120)]
    messages = [
        {"uuid": str(at), "sender": "human", "created_at": f"2026-03-{1 + at // 5:02}T09:0{at % 5}:00Z", "text": text}
        for at, text in enumerate(facts)
    ]
    visitor.open("memories")
    expect(page.get_by_role("heading", name="No memories yet")).to_be_visible()
    drop(page, "photo.png", "not text")
    expect(page.locator(".imports")).to_contain_text("files can be uploaded")
    drop(page, "conversations.json", json.dumps([{"uuid": "c1", "chat_messages": messages}]))
    expect(page.locator(".imports")).to_contain_text("120 memories added.")

    for shown in (50, 100):
        expect(visitor.entries.nth(shown - 1)).to_be_attached()
        page.locator(".timeline-end").scroll_into_view_if_needed()
    expect(page.locator(".entry .memory-text")).to_have_text(facts[::-1])

    visitor.button("Export").click()
    with page.expect_download() as saving:
        page.get_by_role("button", name="JSON Lines").click()
    exported = Path(saving.value.path()).read_text()
    assert all(fact in exported for fact in facts)


def test_a_long_imported_reply_reads_in_order_under_its_question_and_is_not_clarions(visitor):
    reply = "\n\n".join(f"Step {number}: " + "let the kiln cool. " * 40 for number in (1, 2, 3))
    visitor.open("memories")
    chat = gpt("How do I fire a bowl?", gpt_message(reply, role="assistant"))
    drop(visitor.page, "conversations.json", json.dumps([chat]))
    expect(visitor.entries).to_contain_text(["How do I fire", "Step 1", "Step 2", "Step 3"])
    expect(visitor.page.locator(".answer small")).to_contain_text(["Assistant"] * 3)


def test_a_dropped_folder_is_explained(visitor, tmp_path):
    visitor.open("memories")
    expect(visitor.button("Import a file")).to_be_visible()
    browser = visitor.page.context.new_cdp_session(visitor.page)
    dragged = {"x": 300, "y": 300, "data": {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, **dragged})
    expect(visitor.page.locator(".imports")).to_contain_text("If it is a folder, zip it first")


def test_no_view_is_wider_than_a_phone(typist):
    page = typist.page
    memory = typist.store("Unbroken" * 60, topic="Unbroken" * 20, source="Unbroken" * 20)
    typist.ask("What time is it?")
    page.set_viewport_size({"width": 340, "height": 640})
    views = {"": ".reply", "memories": ".entry", f"memories/{memory}": ".detail dl", "traces": ".waterfall"}
    for view, drawn in views.items():
        typist.open(view)
        page.wait_for_selector(drawn)
        boxes = page.locator("html, main > section, .transcript, .timeline, .side")
        assert boxes.evaluate_all("all => all.filter(box => box.scrollWidth > box.clientWidth).length") == 0, view
