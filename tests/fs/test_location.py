import random

import pytest

from howdah.errors import UsageError
from howdah.fs.location import locate


@pytest.mark.parametrize(
    ("text", "default_fs", "uri"),
    [
        ("/a//b/./c/", None, "file:/a/b/c"),
        ("file:///a b#c?d", "hdfs://nn", "file:/a b#c?d"),
        ("FILE:/a", None, "file:/a"),
        ("//a", None, "file:/a"),
        ("/a:/b", None, "file:/a:/b"),
        ("/a/../../b", "hdfs://nn:1/", "hdfs://nn:1/b"),
        ("hdfs:///a", "hdfs://nn:1", "hdfs://nn:1/a"),
        ("hdfs://other", "hdfs://nn:1", "hdfs://other/"),
        ("/a", "nn:9000", "hdfs://nn:9000/a"),
        ("/a", "local", "file:/a"),
        ("s3a://bucket/a/", None, "s3a://bucket/a"),
    ],
)
def test_a_path_resolves_to_its_uri(text, default_fs, uri):
    location = locate(text, default_fs)

    assert (location.uri, str(location)) == (uri, text)


def test_a_relative_path_starts_in_the_working_directory_or_the_home_on_hdfs(tmp_path, monkeypatch):
    monkeypatch.setenv("HADOOP_USER_NAME", "ann")

    assert locate("a:b").local_path == f"{tmp_path}/a:b"
    assert locate("in", "hdfs://localhost:1").uri == "hdfs://localhost:1/user/ann/in"


def test_dot_dot_after_a_link_means_what_it_means_to_the_shell(tmp_path):
    (tmp_path / "far" / "deep").mkdir(parents=True)
    (tmp_path / "link").symlink_to("far/deep")

    assert locate("link/../x").path == f"{tmp_path}/far/x"


def test_children_and_parents_are_shown_as_typed():
    assert str(locate("out/") / "part") == "out/part"
    assert [str(locate(text).parent) for text in ("a/b/", "a", "/a", "hdfs://nn/a")] == ["a", ".", "/", "hdfs://nn/"]


@pytest.mark.parametrize(
    ("text", "hint"),
    [("", "empty"), ("a\0", "NUL"), ("file://tmp/a", "three slashes"), ("hdfs:///a", "HADOOP_CONF_DIR")],
)
def test_what_cannot_be_a_path_is_refused(text, hint):
    with pytest.raises(UsageError, match=hint):
        locate(text)


@pytest.mark.parametrize("text", ["s3a://KEY:hush@bucket/a", "s3a://KEY:hu/sh@bucket/a", "ftp://me:hush@localhost/a"])
def test_a_password_in_a_path_is_refused_and_not_repeated(fs, text):
    outcome = fs("-ls", text)

    assert outcome.status == 1
    assert "password" in outcome.err
    assert "hu" not in outcome.err


def test_an_unknown_scheme_is_named(fs):
    assert "no file system called hfds://" in fs("-ls", "hfds://localhost/a").err


def test_any_text_is_refused_or_gives_a_normal_path_that_its_uri_gives_again():
    chance = random.Random(6)
    for _ in range(3000):
        text = "".join(
            chance.choices(["/", "//", ".", "..", "a", ":", "file:", "s3:", "@", "\n"], k=chance.randrange(7))
        )
        try:
            location = locate(text)
        except UsageError:
            continue
        assert location.path == "/" or not {"", ".", ".."} & set(location.path.split("/")[1:])
        assert locate(location.uri) == location
