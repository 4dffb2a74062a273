import random
import time

import pytest

from howdah.fs.globs import GlobError, compile_name_pattern, expand, expand_braces, split_comma_list


def shown(pattern):
    return [str(location) for location, _ in expand(pattern)]


@pytest.fixture
def files(tmp_path):
    for name in ("a1", "a[1]", "a2", "b", ".hidden", "d/x", "e/x", "e/y", "new\nline"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("a?", ["a1", "a2"]),
        ("a[1]", ["a[1]"]),
        ("a[12]", ["a1", "a2"]),
        ("a[!1]", ["a2"]),
        ("a[^1-1]", ["a2"]),
        (r"a\[1\]", ["a[1]"]),
        ("{b,a1,b,none}", ["a1", "b"]),
        ("{d/x,e/{x,y}}", ["d/x", "e/x", "e/y"]),
        ("*/x", ["d/x", "e/x"]),
        ("*n", [".hidden"]),
        ("new*", ["new\nline"]),
        ("b/*", []),
        ("none", []),
        ("{" + "x," * 200 + "b}", ["b"]),
    ],
)
def test_a_glob_matches_as_in_hadoop_unless_it_is_a_name(files, pattern, expected):
    assert shown(pattern) == expected


def test_the_working_directory_is_not_read_as_a_glob(tmp_path, monkeypatch):
    (tmp_path / "course [1]").mkdir()
    (tmp_path / "course [1]" / "a").touch()
    monkeypatch.chdir(tmp_path / "course [1]")

    assert shown("*") == ["a"]


@pytest.mark.parametrize("pattern", ["a[", "a{b", "[]", "[z-a]", "a\\", "{a,b}" * 20])
def test_a_malformed_or_huge_pattern_is_refused(pattern):
    with pytest.raises(GlobError, match="Illegal file pattern"):
        expand(pattern)


def test_commas_inside_braces_do_not_separate():
    assert split_comma_list("a,{b,{c,d}},e},f") == ["a", "{b,{c,d}}", "e}", "f"]


def test_many_stars_do_not_backtrack():
    start = time.process_time()

    assert not compile_name_pattern("*a" * 30 + "*b").fullmatch("a" * 250)
    assert time.process_time() - start < 1


def obviously_matches(pattern, name):
    if not pattern:
        return not name
    if pattern[0] == "*":
        return any(obviously_matches(pattern[1:], name[at:]) for at in range(len(name) + 1))
    return bool(name) and pattern[0] in ("?", name[0]) and obviously_matches(pattern[1:], name[1:])


def test_stars_match_what_trying_every_way_matches():
    chance = random.Random(4)
    for _ in range(3000):
        pattern, name = ("".join(chance.choices(letters, k=chance.randrange(7))) for letters in ("ab.*?", "ab."))

        assert bool(compile_name_pattern(pattern).fullmatch(name)) == obviously_matches(pattern, name), pattern


@pytest.mark.filterwarnings("error")
def test_any_pattern_compiles_or_is_refused():
    chance = random.Random(5)
    compiled = 0
    for _ in range(5000):
        pattern = "".join(chance.choices("ab[]{},!^-\\*?&|~\n", k=chance.randrange(9)))
        try:
            compile_name_pattern(pattern)
        except GlobError:
            continue
        compiled += 1
        assert expand_braces(pattern)
    assert compiled > 1000
