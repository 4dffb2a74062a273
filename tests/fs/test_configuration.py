import random

import pytest

from howdah.cli.generic_options import parse_generic_options
from howdah.errors import InputError, UsageError
from howdah.fs.hadoop_conf import hadoop_default_fs, read_settings


def xml(**settings):
    properties = (f"<property><name>{key}</name>\n<value>{value}</value></property>" for key, value in settings.items())
    return f'<?xml version="1.0"?>\n<configuration>\n{"".join(properties)}\n</configuration>\n'


def test_the_default_file_system_comes_from_options_then_the_environment_then_the_site(tmp_path, monkeypatch):
    assert hadoop_default_fs({}) is None
    (tmp_path / "core-site.xml").write_text(xml(**{"fs.default.name": "\n hdfs://${host}:1 \n", "host": "site"}))
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    assert hadoop_default_fs({}) == "hdfs://site:1"
    monkeypatch.setenv("HOWDAH_FS", "hdfs://environment")
    assert hadoop_default_fs({}) == "hdfs://environment"
    assert parse_generic_options(["-fs", "hdfs://option"])[0].default_fs == "hdfs://option"


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: b"\n\n" + text.encode(),
        lambda text: b"\xef\xbb\xbf\r\n" + text.encode(),
    ],
)
def test_a_file_is_read_however_an_editor_saved_it(tmp_path, saved):
    (tmp_path / "c.xml").write_bytes(saved(xml(a="é", tab="\t")))

    assert read_settings("c.xml") == {"a": "é", "tab": "\t"}


def test_includes_and_variables_are_resolved_and_cycles_end(tmp_path, monkeypatch):
    monkeypatch.setenv("PORT", "9")
    (tmp_path / "more.xml").write_text(xml(b="${env.PORT}-${env.UNSET_HERE:-x}-${unknown}", loop="${loop}${loop}!"))
    include = '<include xmlns="http://www.w3.org/2001/XInclude" href="more.xml"/></configuration>'
    (tmp_path / "c.xml").write_text(xml(a="${b}").replace("</configuration>", include))

    assert read_settings("c.xml")["a"] == "9-x-${unknown}"


def test_a_damaged_file_is_read_or_named(tmp_path):
    chance, whole, refused = random.Random(7), xml(a="${b}", b="1").encode(), 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.randrange(256)
        (tmp_path / "c.xml").write_bytes(damaged)
        try:
            read_settings("c.xml")
        except InputError as error:
            assert "c.xml" in str(error)
            refused += 1
    assert refused


def test_generic_options_end_at_the_first_other_argument(tmp_path):
    (tmp_path / "c.xml").write_text(xml(a="from file", b="from file"))
    line = ["-Da=x=y", "-conf", "c.xml", "-D", "empty=", "-files", "p,q#r", "-jt", "local", "-input", "-D", "late=1"]

    options, rest = parse_generic_options(line)

    assert options.settings == {"a": "x=y", "b": "from file", "empty": "", "mapreduce.framework.name": "local"}
    assert (options.files, rest) == (["p", "q#r"], ["-input", "-D", "late=1"])


@pytest.mark.parametrize("line", [["-D"], ["-D", "key", "=", "value"], ["-D", "=v"], ["-fs"]])
def test_a_malformed_generic_option_is_refused(line):
    with pytest.raises(UsageError, match=line[0]):
        parse_generic_options(line)
