import pytest

from tests.web_client.browser import Visitor, chromium


@pytest.fixture(scope="module")
def microphone(tmp_path_factory):
    return tmp_path_factory.mktemp("microphone") / "speech.wav"


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop, which async tests need back
def browser(microphone):
    with chromium(microphone) as running:
        yield running


@pytest.fixture
def visitor(server, browser, microphone, user):
    settings = {"locale": "en-GB", "timezone_id": "Europe/Lisbon", "reduced_motion": "reduce"}
    with browser.new_context(permissions=["microphone"], **settings) as context:
        visiting = Visitor(context.new_page(), server.url, user, microphone)
        yield visiting
    assert visiting.errors == []


@pytest.fixture
def typist(visitor):
    """Has the Talk view open, and reads replies rather than waiting for them to be spoken."""
    visitor.open()
    visitor.choose("Speak replies to typed messages", False)
    return visitor
