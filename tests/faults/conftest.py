import pytest
from cluster_support import hdfs_dir  # noqa: F401
from faults.rig import KINDS, Rig


@pytest.fixture(params=KINDS)
def rig(request, tmp_path):
    rig = Rig(request.param, tmp_path)
    yield rig
    rig.close()


@pytest.fixture(params=KINDS)
def hdfs_rig(request, tmp_path, hdfs_dir):  # noqa: F811
    rig = Rig(request.param, tmp_path, hdfs_dir)
    yield rig
    rig.close()


@pytest.fixture(
    params=[
        *((kind, "local") for kind in KINDS),
        *(pytest.param((kind, "hdfs"), marks=pytest.mark.cluster) for kind in KINDS),
    ],
    ids="-".join,
)
def any_rig(request, tmp_path):
    kind, store = request.param
    rig = Rig(kind, tmp_path, request.getfixturevalue("hdfs_dir") if store == "hdfs" else None)
    yield rig
    rig.close()
