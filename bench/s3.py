"""Runs the workloads on a MinIO of its own, and counts deltascd's requests and bytes.

usage: s3.py DELTASCD MINIO [WORKLOAD...] [--rows N] [--deletion-vectors] [--keep FOLDER]
The counts are the server's.
"""

import argparse
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow.fs

from run import merge_command, prepare
from workloads import MAIN

USER, PASSWORD = "benchmark", "benchmark-secret"
METRICS = ("minio_api_requests_total", "minio_api_requests_traffic_sent_bytes", "minio_api_requests_traffic_received_bytes")


def get(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as reply:
        return str(reply.read().decode())


@contextmanager
def serve(minio: Path, folder: Path) -> Iterator[str]:
    """Start MinIO on loopback, point the AWS settings at it, and give its URL."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(AWS_ENDPOINT_URL=f"http://{address}", AWS_REGION="us-east-1", AWS_EC2_METADATA_DISABLED="true")
    os.environ.update(AWS_ACCESS_KEY_ID=USER, AWS_SECRET_ACCESS_KEY=PASSWORD)
    settings = {"ROOT_USER": USER, "ROOT_PASSWORD": PASSWORD, "UPDATE": "off", "BROWSER": "off"}
    settings["PROMETHEUS_AUTH_TYPE"] = "public"
    environment = os.environ | {f"MINIO_{name}": value for name, value in settings.items()}
    command = [str(minio), "server", "--quiet", "--address", address, str(folder)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            for _ in range(300):
                try:
                    get(f"http://{address}/minio/health/cluster")
                    break
                except OSError:
                    time.sleep(0.2)
            yield f"http://{address}"
        finally:
            server.terminate()


def usage(endpoint: str) -> Counter[str]:
    totals: Counter[str] = Counter()
    for line in get(f"{endpoint}/minio/metrics/v3/api/requests").splitlines():
        if (name := line.partition("{")[0]) in METRICS:
            totals[name] += int(float(line.rpartition(" ")[2]))
    return totals


def measure(name: str, endpoint: str, work: Path, options: argparse.Namespace) -> None:
    base, source = prepare(name, work, options)
    s3 = pyarrow.fs.S3FileSystem(
        access_key=USER, secret_key=PASSWORD, region="us-east-1", endpoint_override=endpoint, allow_bucket_creation=True
    )
    s3.create_dir(name)
    if base:
        pyarrow.fs.copy_files(str(base), f"{name}/table", destination_filesystem=s3)
    command = merge_command(options.binary, f"s3://{name}/table", source, name)
    os.sync()
    before, started = usage(endpoint), time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    seconds = time.perf_counter() - started
    requests, down, up = ((usage(endpoint) - before)[metric] for metric in METRICS)
    print(f"{name:10} {seconds:.2f} s, {requests} requests, {down / 2**20:.1f} MiB down, {up / 2**20:.1f} MiB up", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("minio", type=Path)
    parser.add_argument("workloads", nargs="*", help=", ".join(MAIN))
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--deletion-vectors", action="store_true")
    parser.add_argument("--keep", type=Path, help="keep generated tables here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, serve(arguments.minio, Path(scratch, "minio")) as url:
        for workload in arguments.workloads or MAIN:
            measure(workload, url, (arguments.keep or Path(scratch)).resolve(), arguments)
