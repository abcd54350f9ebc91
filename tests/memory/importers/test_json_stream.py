import io
import json
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory.importers import json_stream, limits
from memory.importers.findings import BadInput

VALUES = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)
RECORDS = st.lists(st.dictionaries(st.text(), VALUES, max_size=3), max_size=4)


def items(text):
    return [value for _, value in json_stream.array(io.StringIO(text))]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(RECORDS, st.integers(1, 40), st.sampled_from([None, 2]))
def test_any_block_size_reads_the_same_and_a_cut_file_is_noticed(records, block, indent):
    text = json.dumps(records, indent=indent)
    with patch.object(json_stream, "_BLOCK", block):
        assert items(text) == records
        with pytest.raises(BadInput, match="ends too early"):
            items(text[: len(text) // 2])


def test_a_fault_is_placed_by_line_without_quoting_the_file():
    text = "[\n" + '{"a": 1},\n' * 20_000 + '{"a": secret words of the user}]'
    with pytest.raises(BadInput, match=r"^not valid JSON at line 20002, record 20001: Expecting value$"):
        items(text)


@pytest.mark.parametrize("depth", [101, 200_000])
def test_nesting_past_the_limit(depth):
    assert items('{"a":' * 100 + "1" + "}" * 100)
    with pytest.raises(BadInput, match="deeper than the limit of 100"):
        items('{"a":' * depth + "1" + "}" * depth)


@pytest.mark.parametrize("reader", [json_stream.array, json_stream.lines])
def test_a_record_past_the_limit_is_refused_unread(monkeypatch, reader):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", limits.MIB)
    stream = io.StringIO(json.dumps({"a": "x" * 4 * limits.MIB}))
    with pytest.raises(BadInput, match="larger than the 1 MiB limit"):
        list(reader(stream))
    assert stream.tell() < 2 * limits.MIB
