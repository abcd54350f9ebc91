from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from llm_adapters.history import tidy, without_tools
from llm_adapters.protocol import Message, ToolCall

A, B = ToolCall("a", "look", "{}"), ToolCall("b", "look", "{}")
texts = st.sampled_from(["", " \n", "one", "two"])
messages = st.one_of(
    st.builds(Message, st.just("user"), texts),
    st.builds(Message, st.sampled_from(["assistant", "tool"]), texts, st.sampled_from([None, A, B])),
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(messages, max_size=8))
def test_any_history_becomes_one_that_providers_accept(history):
    tidied = tidy(history)
    assert tidied[0].role == "user"
    assert tidied[-1].role != "assistant"
    assert all(message.text.strip() or (message.role == "assistant" and message.call) for message in tidied)
    for before, after in pairwise(tidied):
        assert before.role != after.role
        assert (before.call if before.role == "assistant" else None) == (after.call if after.role == "tool" else None)
    assert tidy(tidied) == tidied
    assert [message.role for message in tidy(without_tools(history))][::2].count("assistant") == 0


def test_a_result_that_came_after_an_interruption_is_kept_beside_its_call():
    asked, called, result = Message("user", "Look."), Message("assistant", "", A), Message("tool", "Found", A)
    assert tidy([asked, called, Message("user", "Wait."), result]) == [asked, called, result, Message("user", "Wait.")]
