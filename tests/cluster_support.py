"""Fixtures and helpers for tests that run under `python tools/cluster run`. A missing cluster fails a test."""

import os
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

TOOL = Path(__file__).parents[1] / "tools/cluster"


def cluster_setting(name):
    """An environment variable that the cluster gives to its clients."""
    if "HOWDAH_TEST_HDFS" not in os.environ:
        pytest.fail("this test needs the cluster: run it with `make test-cluster`", pytrace=False)
    return os.environ[name]


def real_hadoop(command, *arguments, check=True, **options):
    """Run Java's own `hadoop`, `hdfs`, `mapred` or `yarn`. Its output is bytes unless `text=True`."""
    program = Path(cluster_setting("HADOOP_HOME"), "bin", command)
    # A short-lived JVM spends less CPU without the optimising compiler.
    environment = {"HADOOP_CLIENT_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC", **options.pop("env", os.environ)}
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, env=environment, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


@contextmanager
def server_stopped(name):
    """Kill a server, such as datanode1, and start it again afterwards."""
    cluster_setting("HOWDAH_CLUSTER_DIR")
    subprocess.run([sys.executable, TOOL, "stop", name], check=True)
    try:
        yield
    finally:
        subprocess.run([sys.executable, TOOL, "start", name], check=True)


@pytest.fixture
def hdfs_dir():
    """The URI of a new, empty directory on HDFS."""
    from hdfs_native import Client

    namenode, path = cluster_setting("HOWDAH_TEST_HDFS"), f"/tmp/test-{uuid.uuid4().hex[:12]}"
    client = Client(namenode)
    client.mkdirs(path, create_parent=True)
    yield namenode + path
    client.delete(path, recursive=True)


@pytest.fixture(scope="session")
def s3_bucket():
    import botocore.session

    name = f"test-{uuid.uuid4().hex[:12]}"
    client = botocore.session.get_session().create_client("s3", endpoint_url=cluster_setting("AWS_ENDPOINT_URL"))
    client.create_bucket(Bucket=name)
    yield name
    client.delete_bucket(Bucket=name)  # SeaweedFS deletes the objects with it.


@pytest.fixture
def s3_dir(s3_bucket):
    """The URI of an unused prefix in a bucket."""
    return f"s3://{s3_bucket}/{uuid.uuid4().hex[:12]}"
