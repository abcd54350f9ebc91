import pytest

from tests.runtime.access.house import running
from tests.web_client.browser import Visitor, chromium


@pytest.fixture(scope="module")
def microphone(tmp_path_factory):
    return tmp_path_factory.mktemp("microphone") / "speech.wav"


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop, which async tests need back
def browser(microphone):
    with chromium(microphone) as running:
        yield running


@pytest.fixture
def new_tab(browser, microphone, user):
    """Opens a tab for the server at a URL. A test's tabs are all in one browser profile."""
    settings, tabs = {"locale": "en-GB", "timezone_id": "Europe/Lisbon", "reduced_motion": "reduce"}, []
    with browser.new_context(permissions=["microphone"], **settings) as context:

        def opened(url):
            tabs.append(Visitor(context.new_page(), url, user, microphone))
            return tabs[-1]

        yield opened
    assert [error for tab in tabs for error in tab.errors] == []


@pytest.fixture
def visitor(server, new_tab):
    return new_tab(server.url)


@pytest.fixture
def house(tmp_path, browser):
    """A server of its own, which may be given keys."""
    with running(tmp_path / "data") as fresh:
        yield fresh
        for page in [page for context in browser.contexts for page in context.pages]:
            page.close()  # one that is still loading would report the server's going as an error


@pytest.fixture
def typist(visitor):
    """Has the Talk view open, and reads replies rather than waiting for them to be spoken."""
    visitor.open()
    visitor.choose("Speak replies to typed messages", False)
    return visitor
