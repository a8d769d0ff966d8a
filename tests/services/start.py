"""`python -m tests.services.start COMMAND...` runs a command beside PostgreSQL and Dask, both on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

IS_ROOT = os.geteuid() == 0


def postgres_programs():
    """Debian keeps them off the PATH."""

    def found():
        return shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)

    if not found() and IS_ROOT and shutil.which("apt-get"):
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "install", "-qq", "postgresql"], check=True, env=quiet)
    if not found():
        sys.exit("Install PostgreSQL's server, so that `initdb` is on the PATH.")
    return Path(found()).resolve().parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def postgres():
    programs, port = postgres_programs(), free_port()
    with tempfile.TemporaryDirectory() as folder:
        # PostgreSQL refuses to run as root.
        user = "nobody" if IS_ROOT else None
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "--pgdata", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "--username", "postgres", "--auth", "trust", "--encoding", "UTF8", "--no-sync")
        run("pg_ctl", "start", "--log", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        try:
            yield f"postgresql://postgres@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--mode", "immediate")


def main():
    from distributed import LocalCluster

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
    )
    with postgres() as server, cluster:
        services = {"HCCDATA_TEST_POSTGRES": server, "HCCDATA_TEST_DASK": cluster.scheduler_address}
        return subprocess.run(sys.argv[1:], env=os.environ | services).returncode


if __name__ == "__main__":
    sys.exit(main())
