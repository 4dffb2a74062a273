"""A job that runs short of disk, descriptors or memory gives the right output, or a clear error and no output."""

import pytest
from faults.rig import EARLIER, files_in, needs_linux, put

pytestmark = needs_linux


def limited(*limit):
    return ["sh", "-c", f'ulimit {" ".join(map(str, limit))} && exec "$@"', "sh"]


def on_a_small_disk(directory, before="true"):
    """Runs a job with 64 kB for `directory`, in a mount namespace of its own, and prints what is left there."""
    script = f"""
        mount -t tmpfs -o size=64k none "$0" && {before} && "$@"
        status=$?
        echo left: $(cd "$0" && find . -mindepth 1 | sort)
        exit $status"""
    return ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, str(directory)]


def test_a_full_spill_disk_is_named_with_its_remedy(rig):
    put(rig.output, EARLIER)

    status, printed = rig.run("--overwrite", "--memory", "256K", prefix=on_a_small_disk(rig.spill))

    assert status > 0
    assert "No space left" in printed and "--spill-dir" in printed
    assert printed.endswith("left:\n")
    assert files_in(rig.output) == EARLIER
    rig.assert_succeeds("--overwrite", "--memory", "256K")


def test_a_full_output_disk_leaves_the_earlier_output(rig):
    disk = rig.home / "disk"
    disk.mkdir()
    earlier = 'mkdir "$0/out" && echo earlier > "$0/out/part-00007"'

    status, printed = rig.run("--overwrite", output=disk / "out", prefix=on_a_small_disk(disk, earlier))

    assert status > 0
    assert "No space left" in printed and str(disk / "out") in printed
    assert printed.endswith("left: ./out ./out/part-00007\n")
    rig.assert_tidy()


def test_many_files_spills_and_reducers_need_few_descriptors(rig):
    status, printed = rig.run("--memory", "128K", "-D", "mapreduce.job.reduces=100", prefix=limited("-n", 64))

    assert status == 0, printed
    files = files_in(rig.output)
    assert len(files) == 101
    assert sorted(b"".join(files.values()).splitlines()) == rig.counts


def check_right_or_refused(rig, limits):
    outcomes = set()
    for limit in limits:
        put(rig.output, EARLIER)
        earlier = files_in(rig.output)
        status, printed = rig.run("--overwrite", prefix=limited(*limit))
        outcomes.add(status)
        if status == 0:
            assert rig.is_right(files_in(rig.output))
        else:
            assert status > 0 and "howdah: " in printed, (limit, status, printed)
            assert files_in(rig.output) == earlier
        rig.assert_no_harm()
    assert 0 in outcomes
    rig.assert_tidy()


def test_too_few_descriptors_are_a_clear_error(rig):
    check_right_or_refused(rig, [("-n", limit) for limit in (7, 9, 12, 16, 40)])


@pytest.mark.parametrize("kind", ["-v", "-d"], ids=["address space", "data"])
def test_under_a_limit_on_memory_the_default_budget_fits_or_the_error_is_clear(rig, kind):
    check_right_or_refused(rig, [(kind, megabytes << 10) for megabytes in (350, 500, 1024)])
