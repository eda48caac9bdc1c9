"""What people type: sizes, durations, addresses and comparator options."""

import contextlib
import threading
from fractions import Fraction

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from dfs import paths
from dfs.errors import InvalidRequest
from dfs.gateway.delegation import unwrapped
from dfs.transfer.urls import filesystem_path, local_path
from dfs.units import parse_duration, parse_size
from mapred.frontends.streaming.fields import parse_key_fields
from tests.fuzz.strategies import fuzzing, texts_of
from tests.mapred.frontends.streaming.test_ordering import rows

QUANTITIES = texts_of(*"019.- ekKMPiBdsm٣²\n", "9" * 19, "inf", max_size=5) | st.text()
ADDRESSES = texts_of(*"/:.a\0%\n\udcff", "dfs:", "HDFS:", "file:", "//", "..", "é" * 128) | st.text()
OPTIONS = texts_of(*"0123,. nr-٣²", " -k", "-k1", " -k2,", "999999", " -n", " -r")


@fuzzing
@given(QUANTITIES)
@example("9" * 19 + "P")
@example("9" * 19 + "d")
def test_a_quantity_is_refused_or_fits_where_it_is_going(text):
    with contextlib.suppress(InvalidRequest):
        assert 0 <= parse_size(text) < 1 << 63
    with contextlib.suppress(InvalidRequest):
        assert 0 <= parse_duration(text) < threading.TIMEOUT_MAX


@fuzzing
@given(
    st.integers(0, 10**6), st.integers(0, 999), st.sampled_from([("KB", 1000), ("GB", 10**9), ("t", 2**40)])
)
@example(1, 1, ("KB", 1000))
def test_a_size_is_exact(whole, thousandths, unit):
    number = f"{whole}.{thousandths:03}"
    assert parse_size(number + unit[0]) == int(Fraction(number) * unit[1])


@fuzzing
@given(ADDRESSES)
def test_an_address_is_refused_or_names_one_normal_path(text):
    with contextlib.suppress(InvalidRequest):
        assert text.endswith(local_path(text))
    try:
        path = filesystem_path(text)
    except InvalidRequest, OSError:
        return
    paths.check(path)
    assert filesystem_path(path) == filesystem_path(f"dfs://{path}") == path


@fuzzing
@given(st.text("AQ-_=é\0") | st.text())
def test_any_delegation_parameter_unwraps_to_no_more_than_itself(text):
    assert len(unwrapped(text)) <= len(text)


@fuzzing
@given(OPTIONS)
@example("-k999999.999999,999999.999999nr")
def test_comparator_options_are_refused_or_can_order_keys(options):
    settings = {
        "mapreduce.job.output.key.comparator.class": "org.apache.hadoop.mapred.lib.KeyFieldBasedComparator",
        "mapreduce.partition.keycomparator.options": options,
    }
    try:
        keys = rows([b"", b"-1.5\t\t2", b"\xff\t", b"-1.5\t\t2"], settings).keys
    except InvalidRequest as refusal:
        assert "-k1,1" in str(refusal)
    else:
        assert (len(keys), keys.null_count, keys[1]) == (4, 0, keys[3])


@pytest.mark.parametrize("parse", [parse_size, parse_duration, lambda text: parse_key_fields("it", text)])
def test_a_long_run_of_blanks_does_not_take_quadratic_time(parse):
    with pytest.raises(InvalidRequest):
        parse("1" + " " * 1_000_000 + "-")
