"""The cluster's configuration files. Ports are fixed, since its network is its own."""

import json
from pathlib import Path
from xml.sax.saxutils import escape

from install import LOG_SETTINGS

HDFS = "hdfs://localhost:8020"
NAME_SERVICE = "herd"
SPARK_MASTER = "spark://localhost:7077"
S3_PORT = 8333
S3_KEY, S3_SECRET = "howdah-test", "howdah-test-secret"


def write(directory: Path, hadoop_home: Path) -> None:
    conf = directory / "conf"
    conf.mkdir()
    # The HDFS servers insist on their web pages, which are not in the jars.
    for pages in ("hdfs", "datanode", "static"):
        (conf / "webapps" / pages).mkdir(parents=True)
    classpath = f"{conf},{hadoop_home}/share/hadoop/common/*"
    sites = {
        "core-site": {"fs.defaultFS": HDFS, "hadoop.tmp.dir": f"{directory}/data/${{node}}", "node": "client", "n": 1},
        "hdfs-site": _hdfs(directory),
        "yarn-site": _yarn(directory, classpath),
        "mapred-site": _mapreduce(classpath),
        "capacity-scheduler": _queues(),
    }
    for name, properties in sites.items():
        rows = "".join(
            f"  <property><name>{key}</name><value>{escape(str(value))}</value></property>\n"
            for key, value in properties.items()
        )
        (conf / f"{name}.xml").write_text(f"<configuration>\n{rows}</configuration>\n")
    (conf / "log4j.properties").write_text(LOG_SETTINGS)
    (conf / "spark-defaults.conf").write_text("spark.ui.showConsoleProgress false\n")
    identity = {
        "name": "test",
        "credentials": [{"accessKey": S3_KEY, "secretKey": S3_SECRET}],
        "actions": ["Admin", "Read", "Write", "List", "Tagging"],
    }
    (directory / "data/s3/s3.json").write_text(json.dumps({"identities": [identity]}))


# Hadoop expands ${node} and ${n} from each server's system properties, so all servers share these files.
def _hdfs(directory: Path) -> dict[str, object]:
    return {
        "dfs.nameservices": NAME_SERVICE,
        # The standby comes first, so that a client of the name service has to fail over.
        f"dfs.ha.namenodes.{NAME_SERVICE}": "nn2,nn1",
        f"dfs.namenode.rpc-address.{NAME_SERVICE}.nn1": "localhost:8020",
        f"dfs.namenode.rpc-address.{NAME_SERVICE}.nn2": "localhost:8021",
        f"dfs.namenode.http-address.{NAME_SERVICE}.nn1": "localhost:9870",
        f"dfs.namenode.http-address.{NAME_SERVICE}.nn2": "localhost:9871",
        f"dfs.client.failover.proxy.provider.{NAME_SERVICE}": (
            "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
        ),
        "dfs.ha.namenode.id": "nn${n}",
        "dfs.ha.fencing.methods": "shell(true)",
        "dfs.namenode.shared.edits.dir": f"file://{directory}/data/edits",
        "dfs.namenode.fs-limits.min-block-size": 512,
        "dfs.namenode.safemode.extension": 0,
        "dfs.replication": 2,
        "dfs.datanode.address": "localhost:986${n}",
        "dfs.datanode.http.address": "localhost:985${n}",
        "dfs.datanode.ipc.address": "localhost:984${n}",
        "dfs.block.scanner.volume.bytes.per.second": 0,
    }


def _yarn(directory: Path, classpath: str) -> dict[str, object]:
    return {
        "yarn.application.classpath": classpath,
        "yarn.resourcemanager.hostname": "localhost",
        "yarn.node-attribute.fs-store.root-dir": f"file://{directory}/data/node-attributes",
        "yarn.scheduler.minimum-allocation-mb": 256,
        "yarn.scheduler.maximum-allocation-mb": 3072,
        "yarn.nodemanager.hostname": "localhost",
        "yarn.nodemanager.address": "localhost:805${n}",
        "yarn.nodemanager.localizer.address": "localhost:806${n}",
        "yarn.nodemanager.webapp.address": "localhost:804${n}",
        "yarn.nodemanager.log-dirs": f"{directory}/logs/containers-${{n}}",
        "yarn.nodemanager.aux-services": "mapreduce_shuffle",
        "yarn.nodemanager.resource.memory-mb": 3072,
        "yarn.nodemanager.vmem-check-enabled": "false",
        "yarn.nodemanager.force.path": f"{directory}/data/python/bin:/usr/bin:/bin",
        "yarn.nodemanager.env-whitelist": "JAVA_HOME,HADOOP_CONF_DIR,HADOOP_HOME,LANG,AWS_EC2_METADATA_DISABLED",
        # By default a disk that is 90% full makes the node unhealthy, and jobs wait for ever.
        "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
    }


def _mapreduce(classpath: str) -> dict[str, object]:
    return {
        "mapreduce.framework.name": "yarn",
        "mapreduce.application.classpath": classpath,
        "mapreduce.shuffle.port": "1356${n}",
        "mapreduce.jobhistory.address": "localhost:10020",
        "mapreduce.jobhistory.admin.address": "localhost:10033",
        "mapreduce.jobhistory.webapp.address": "localhost:19888",
        "yarn.app.mapreduce.am.resource.mb": 1024,
        "yarn.app.mapreduce.am.command-opts": "-Xmx512m",
    }


def _queues() -> dict[str, object]:
    prefix = "yarn.scheduler.capacity"
    return {
        f"{prefix}.maximum-am-resource-percent": 0.5,
        f"{prefix}.root.queues": "default,reports",
        f"{prefix}.root.default.capacity": 50,
        f"{prefix}.root.default.user-limit-factor": 2,
        f"{prefix}.root.reports.capacity": 50,
        f"{prefix}.root.reports.user-limit-factor": 2,
    }
