import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loaders.archive.keys import header_of, key_of
from tests.bus.support import batch, headers

KEY = key_of(batch().header)


@given(headers)
def test_a_key_carries_the_whole_header(header):
    assert header_of(key_of(header)) == header


@given(headers)
def test_a_key_is_a_legal_path_everywhere(header):
    for name in key_of(header).split("/"):
        assert re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,254}", name)
        assert not name.endswith(".")


@given(
    st.integers(0, len(KEY)),
    st.integers(0, 4),
    st.text(max_size=4) | st.text("0129./_TZ", max_size=4),
)
def test_a_mangled_key_is_passed_over_or_means_exactly_what_it_says(place, cut, inserted):
    mangled = KEY[:place] + inserted + KEY[place + cut :]
    header = header_of(mangled)
    assert header is None or key_of(header) == mangled


@pytest.mark.parametrize(
    "key",
    [
        "v1/1/readings/.DS_Store",
        KEY + " (copy)",
        KEY + "\n",
        KEY.replace("/1/", "/../"),
        KEY.replace("20241201", "20241341"),
        KEY.replace("T120000", "T240000"),
        KEY.replace("open_open", "20250101T000000Z_20240101T000000Z"),
    ],
)
def test_what_we_did_not_write_is_no_batch(key):
    assert header_of(key) is None
