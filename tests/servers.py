"""Real servers on loopback, started when a test first needs them. `.ci/servers` installs them."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

HOST = "127.0.0.1"
BACKENDS = ("memory", "folder", "s3", "postgresql")


def unavailable(what):
    message = f"{what} is missing: pip install '.[all]', and put what .ci/servers prints on PATH"
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(message)


def require(*, programs=(), modules=()):
    for name in programs:
        if not shutil.which(name):
            unavailable(f"The program {name}")
    for name in modules:
        if not find_spec(name):
            unavailable(f"The package {name}")


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in sockets]


class Server:
    user = None
    stop_signal = signal.SIGKILL

    def __enter__(self):
        # Not under pytest's folder, which another user cannot enter.
        self.home = Path(tempfile.mkdtemp(prefix="stare-server-"))
        self.process = None
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.home)

    def start(self):
        if self.process:
            return
        log = self.home / "log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                self.command(), stdout=output, stderr=output, cwd=self.home, user=self.user
            )
        deadline = time.monotonic() + 120
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"{type(self).__name__} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)

    def stop(self):
        """As in a crash: the server gets no chance to finish what it is doing."""
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()
            self.process = None


class SeaweedFS(Server):
    key, secret, bucket = "dummy-access-key", "dummy-secret-key", "stare"

    def prepare(self):
        services = ("s3", "master", "volume", "filer")
        names = [f"{service}.port{kind}" for service in services for kind in ("", ".grpc")]
        self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.port = self.ports["s3.port"]
        self.endpoint = f"http://{HOST}:{self.port}"
        credentials = [{"accessKey": self.key, "secretKey": self.secret}]
        identity = {"name": "tests", "credentials": credentials, "actions": ["Admin"]}
        (self.home / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def command(self):
        return [
            *("weed", "server", f"-ip={HOST}", f"-ip.bind={HOST}", "-master.telemetry=false"),
            *(f"-dir={self.home}", "-master.volumeSizeLimitMB=256", "-volume.max=64"),
            *("-volume.minFreeSpace=10MiB", "-master.electionTimeout=1s", "-master.raftHashicorp"),
            *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
            *(f"-{name}.localSocket={self.home}/{name}.sock" for name in ("s3", "filer")),
            *(f"-{name}={port}" for name, port in self.ports.items()),
        ]

    def environment(self):
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }

    def client(self):
        import boto3
        from botocore.config import Config

        return boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            aws_access_key_id=self.key,
            aws_secret_access_key=self.secret,
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 1}),
        )

    def is_ready(self):
        from botocore.exceptions import BotoCoreError, ClientError

        with suppress(BotoCoreError, ClientError, OSError):
            socket.create_connection((HOST, self.port)).close()
            client = self.client()
            if not client.list_buckets().get("Buckets"):
                client.create_bucket(Bucket=self.bucket)
            # Conditional, since those are answered some seconds later than the rest.
            client.put_object(Bucket=self.bucket, Key=uuid.uuid4().hex, Body=b"!", IfNoneMatch="*")
            return True
        return False

    def new_uri(self):
        return f"s3://{self.bucket}/{uuid.uuid4().hex}"


class PostgreSQL(Server):
    password = "dummy-password"
    user = "nobody" if os.name == "posix" and os.geteuid() == 0 else None
    stop_signal = signal.SIGQUIT

    def prepare(self):
        (self.port,) = free_ports(1)
        self.uri = f"postgresql://stare:{self.password}@{HOST}:{self.port}/postgres"
        self.programs = Path(shutil.which("postgres")).resolve().parent
        (self.home / "password").write_text(self.password)
        if self.user:
            for path in (self.home, self.home / "password"):
                shutil.chown(path, self.user)
        settings = ["--username=stare", "--pwfile=password", "--auth=scram-sha-256"]
        settings += ["--encoding=UTF8", "--locale=C", "--no-sync"]
        subprocess.run(
            [self.programs / "initdb", *settings, "data"],
            cwd=self.home,
            user=self.user,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def command(self):
        return [self.programs / "postgres", "-D", "data", "-h", HOST, f"-p{self.port}", "-k", ""]

    def sql(self, statement, *values):
        import psycopg

        with psycopg.connect(self.uri, autocommit=True) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def is_ready(self):
        import psycopg

        with suppress(psycopg.OperationalError):
            return self.sql("SELECT true")
        return False

    def new_uri(self):
        return f"{self.uri}?schema=s{uuid.uuid4().hex}"


@pytest.fixture(scope="session")
def s3_server():
    """Also points the AWS variables at the server, so that a URI alone opens a store."""
    require(programs=["weed"], modules=["boto3"])
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with SeaweedFS() as server:
            for name, value in server.environment().items():
                patch.setenv(name, value)
            yield server


@pytest.fixture(scope="session")
def postgresql_server():
    require(programs=["postgres"], modules=["psycopg"])
    with PostgreSQL() as server:
        if not server.sql("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
            unavailable("PostgreSQL's extension pgvector")
        yield server


@pytest.fixture
def new_uri(request, tmp_path):
    """A function from a backend's name to a fresh, empty location on it."""

    def new(backend):
        if backend == "memory":
            return "memory://"
        if backend == "folder":
            return str(tmp_path / uuid.uuid4().hex)
        return request.getfixturevalue(f"{backend}_server").new_uri()

    return new


@pytest.fixture(params=BACKENDS)
def uri(request, new_uri):
    """A fresh, empty location on each backend."""
    return new_uri(request.param)


@pytest.fixture(scope="module")
def ray_cluster():
    """Two workers on loopback, with usage statistics and the dashboard off."""
    require(modules=["ray"])
    from huggingface_hub.constants import HF_HOME

    # A short path, since Ray puts Unix sockets in it.
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        # Without this file Ray asks the clouds' metadata addresses, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        patch.setenv("HF_HOME", HF_HOME)
        patch.setenv("HOME", home)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # On every system, this is what keeps Ray from swapping loopback for another address.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        import ray

        patch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
        ray.init(
            address="local",
            num_cpus=2,
            include_dashboard=False,
            object_store_memory=100 * 2**20,
            _node_ip_address=HOST,
            _temp_dir=home,
        )
        try:
            yield ray
        finally:
            ray.shutdown()
