"""Start and stop the cluster's servers, and describe the cluster to its clients."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import time
import venv
from pathlib import Path
from typing import NamedTuple

import install
import settings
from namespace import Namespace

# The servers mostly wait, so they get the cheap compiler and collector. Containers and executors keep Java's defaults.
QUIET_JVM = "-Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
START_SECONDS = 600
# SeaweedFS talks to itself through sockets with fixed names in /tmp, where another cluster would find them.
WITH_OWN_TMP = 'exec 3< "$1" && shift && mount --bind "$0" /tmp && exec /proc/self/fd/3 "$@"'


class Server(NamedTuple):
    command: list[str]
    port: int  # The last one that it opens.
    java_options: str = ""


def hadoop_environment(home: Path, conf: Path) -> dict[str, str]:
    return {
        "JAVA_HOME": str(install.java_home()),
        "HADOOP_HOME": str(home),
        "HADOOP_CONF_DIR": str(conf),
        "HADOOP_STREAMING_JAR": str(next(home.glob("share/hadoop/tools/lib/hadoop-streaming-*.jar"))),
        "HADOOP_EXAMPLES_JAR": str(next(home.glob("share/hadoop/mapreduce/hadoop-mapreduce-examples-*.jar"))),
    }


class Cluster:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.namespace = Namespace(directory)

    def environment(self) -> dict[str, str]:
        return json.loads((self.directory / "conf/environment.json").read_text())

    def start(self, only_hdfs: bool = False) -> None:
        self._lay_out()
        self.namespace.create()
        try:
            self._run("hdfs", "namenode", "-format", "-nonInteractive", java_options="-Dnode=namenode1 -Dn=1")
            shutil.copytree(self.directory / "data/namenode1", self.directory / "data/namenode2")
            self.start_servers("namenode1", "namenode2", "datanode1", "datanode2")
            self._run("hdfs", "haadmin", "-transitionToActive", "nn1")
            self._run("hdfs", "dfs", "-mkdir", "-p", "/tmp", "/user/root")
            self._run("hdfs", "dfs", "-chmod", "1777", "/tmp")
            if not only_hdfs:
                self.start_servers("resourcemanager", "historyserver", "spark-master", "s3")
                self.start_servers("nodemanager1", "nodemanager2", "spark-worker1", "spark-worker2")
        except BaseException:
            self.namespace.destroy()
            raise

    def stop(self) -> None:
        """End every server and delete the data. The logs stay until the next start."""
        self.namespace.destroy()
        shutil.rmtree(self.directory / "data")

    def start_servers(self, *names: str) -> None:
        servers = self.servers()
        waiting = {name: self._spawn(name, servers[name]) for name in names if not self._listening(servers[name])}
        deadline = time.monotonic() + START_SECONDS
        for name, process in waiting.items():
            while not self._listening(servers[name]):
                if process.poll() is not None or time.monotonic() > deadline:
                    log = self.directory / f"logs/{name}.log"
                    sys.exit(f"{log.read_text()[-4000:]}\ncluster: {name} did not start; see {log}")
                time.sleep(0.3)

    def kill_servers(self, *names: str) -> None:
        for name in names:
            server = self.servers()[name]
            if self._listening(server):
                self._run("sh", "-c", 'kill -KILL "$(cat "$0")"', str(self.directory / f"data/{name}.pid"))
            while self._listening(server):
                time.sleep(0.1)

    def servers(self) -> dict[str, Server]:
        data = self.directory / "data"
        spark_class = f"{_spark_home()}/bin/spark-class"
        s3 = ["unshare", "--mount", "sh", "-c", WITH_OWN_TMP, f"{data}/s3", str(install.weed())]
        s3 += ["server", "-ip=127.0.0.1", "-dir=/tmp", "-master.telemetry=false", "-master.volumeSizeLimitMB=1024"]
        s3 += ["-volume.max=200", "-volume.port=8380"]
        # Unless the master is named with its gRPC port, its own clients redirect to it for ever, on two cores.
        s3 += ["-master.peers=127.0.0.1:9333.19333"]
        s3 += ["-s3", f"-s3.port={settings.S3_PORT}", "-s3.port.iceberg=0", "-s3.config=/tmp/s3.json"]
        servers = {
            "resourcemanager": Server(["yarn", "resourcemanager"], 8032),
            "historyserver": Server(["mapred", "historyserver"], 10020),
            "spark-master": Server([spark_class, "org.apache.spark.deploy.master.Master", "--host", "localhost"], 8080),
            "s3": Server(s3, settings.S3_PORT),
        }
        for n in (1, 2):
            worker = [spark_class, "org.apache.spark.deploy.worker.Worker", "--cores", "1", "--memory", "2g"]
            worker += ["--host", f"127.0.0.{n + 1}"]  # Spark runs a speculative attempt only on another host.
            worker += ["--webui-port", f"808{n}", "--work-dir", f"{data}/spark-worker{n}", settings.SPARK_MASTER]
            servers[f"namenode{n}"] = Server(["hdfs", "namenode"], 8019 + n, f"-Dn={n}")
            servers[f"datanode{n}"] = Server(["hdfs", "datanode"], 9840 + n, f"-Dn={n}")
            servers[f"nodemanager{n}"] = Server(["yarn", "nodemanager"], 8040 + n, f"-Dn={n}")
            servers[f"spark-worker{n}"] = Server(worker, 8080 + n)
        return servers

    def _lay_out(self) -> None:
        home = install.hadoop_home()
        for part in ("conf", "data", "logs"):
            shutil.rmtree(self.directory / part, ignore_errors=True)
        for part in ("data/s3", "data/tmp", "logs"):
            (self.directory / part).mkdir(parents=True)
        settings.write(self.directory, home)
        # The workers' Python: this one's version, with nothing installed.
        venv.create(self.directory / "data/python", symlinks=True)
        environment = hadoop_environment(home, self.directory / "conf") | {
            "HOWDAH_CLUSTER_DIR": str(self.directory),
            "HOWDAH_TEST_HDFS": settings.HDFS,
            "HOWDAH_TEST_HDFS_HA": f"hdfs://{settings.NAME_SERVICE}",
            "HOWDAH_TEST_SPARK_MASTER": settings.SPARK_MASTER,
            "SPARK_CONF_DIR": str(self.directory / "conf"),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{settings.S3_PORT}",
            "AWS_ACCESS_KEY_ID": settings.S3_KEY,
            "AWS_SECRET_ACCESS_KEY": settings.S3_SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        (self.directory / "conf/environment.json").write_text(json.dumps(environment, indent=2))

    def _server_environment(self, java_options: str) -> dict[str, str]:
        """Nothing of the caller's environment, so that a job finds only what it brought."""
        environment = self.environment()
        path = [self.directory / "data/python/bin", f"{environment['HADOOP_HOME']}/bin", os.defpath]
        path.append(Path(install.require("nsenter", "util-linux")).parent)
        java_options = f"{QUIET_JVM} -Djava.io.tmpdir={self.directory}/data/tmp {java_options}"
        return environment | {
            "PATH": os.pathsep.join(map(str, path)),
            "HOME": str(self.directory / "data"),
            "LANG": "C.UTF-8",
            "HADOOP_OPTS": java_options,
            "SPARK_HOME": _spark_home(),
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_DAEMON_MEMORY": "512m",
            "SPARK_DAEMON_JAVA_OPTS": java_options.replace("-Xmx512m", ""),
            "SPARK_LOCAL_DIRS": str(self.directory / "data/tmp"),
        }

    def _run(self, *command: str, java_options: str = "") -> None:
        done = subprocess.run(
            [*self.namespace.as_server(), *command],
            env=self._server_environment(java_options),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(f"{done.stdout}{done.stderr[-4000:]}\ncluster: `{' '.join(command)}` failed")

    def _spawn(self, name: str, server: Server) -> subprocess.Popen[bytes]:
        options = f"-Dnode={name} {server.java_options}"
        record_id = ["sh", "-c", 'echo $$ > "$0"; exec "$@"', self.directory / f"data/{name}.pid"]
        with open(self.directory / f"logs/{name}.log", "a") as log:
            return subprocess.Popen(
                [*self.namespace.as_server(), *record_id, *server.command],
                env=self._server_environment(options),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _listening(self, server: Server) -> bool:
        sockets = [*self.namespace.as_client(), "ss", "-Hltn", f"sport = :{server.port}"]
        return bool(subprocess.run(sockets, capture_output=True, check=True).stdout)


def _spark_home() -> str:
    spec = importlib.util.find_spec("pyspark")
    if spec is None or spec.origin is None:
        sys.exit("cluster: this Python has no pyspark. In howdah's checkout, run: pip install '.[spark]'")
    return os.path.dirname(spec.origin)
