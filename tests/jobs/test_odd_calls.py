"""Odd arguments and odd results get the answer that was meant, or a message."""

import datetime
import io
import json
import math

import numpy
import pytest

import howdah
from howdah import InputError, Job, JobError, UsageError


def test_none_stands_for_an_options_default():
    result = howdah.wordcount(None, lines=["a b a"], ngram=None, min_count=None, top=None, stopwords=None)

    assert result.to_dict() == {"a": 2, "b": 1}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"overwrite": "no"}, "overwrite= takes True or False"),
        ({"delimiter": b"|"}, "delimiter= takes a string"),
        ({"settings": ["a=b"]}, "settings= takes a dict"),
        ({"counters": True}, "True is not a path"),
        ({"stopwords": [1]}, "one of them is 1"),
        ({"input": io.StringIO("a")}, "an open file is not a path"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(keywords, message):
    with pytest.raises(UsageError, match=message):
        howdah.wordcount(lines=["a"], **keywords)


def test_a_failure_to_read_lines_is_not_blamed_on_the_spill_directory(tmp_path):
    with pytest.raises(InputError, match=r"absent\.txt"):
        howdah.wordcount(lines=((tmp_path / name).read_text() for name in ["absent.txt"]))


@pytest.mark.parametrize(
    ("value", "message"), [(map(str, "a"), "a map object has no text"), ([10**5000], "digits")], ids=["map", "huge"]
)
def test_a_value_with_no_text_is_refused(tmp_path, value, message):
    with pytest.raises(JobError, match=message):
        Job(lambda *_: [("k", value)]).run(lines=["a"], output=tmp_path / "out")

    assert not (tmp_path / "out").exists()


def test_top_leaves_out_nan_and_ranks_any_key():
    days = [datetime.date(2020, 1, day) for day in (1, 10, 2, 3)]
    result = Job(lambda *_: zip(days, [math.nan, 5, 5, 7], strict=True), reducers=0).run(lines=["a"])

    assert result.top(2) == [(days[3], 7), (days[2], 5)]
    assert Job(lambda *_: [("k", math.nan)]).run(lines=["a"]).top() == []


def test_counters_of_any_name_and_kind_of_number_are_written(tmp_path):
    def mapper(offset, line):
        howdah.context().counters[len(line)] += numpy.int64(2)

    Job(mapper).run(lines=["abc"], counters=tmp_path / "counters.json")

    assert json.loads((tmp_path / "counters.json").read_text())["3"] == 2
