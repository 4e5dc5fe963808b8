"""Times a year of daily merges into one table, which is never optimized.

usage: ageing.py DELTASCD [--rows N] [--days N] [--share FRACTION] [--deletion-vectors]
Figures are means over ten days, since every tenth merge also writes a checkpoint.
"""

import argparse
import datetime as dt
import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import mean

from workloads import ORDERED, RUN_DATE, make_daily_batch, make_table


def merge(binary: Path, table: Path, source: Path, day: int) -> tuple[float, int]:
    """The merge's seconds, and the files that the table had."""
    start = dt.date.fromisoformat(RUN_DATE) + dt.timedelta(day)
    command = [str(binary), "merge", str(table), "--source", str(source), "--key", "customer_id", "--json"]
    started = time.perf_counter()
    done = subprocess.run([*command, "--start-value", str(start)], capture_output=True, check=True)
    return time.perf_counter() - started, json.loads(done.stdout)["files_total"]


def age(binary: Path, work: Path, options: argparse.Namespace) -> None:
    table, source, seconds = work / "table", work / "source.parquet", []
    make_table(table, ORDERED, options.rows, options.deletion_vectors)
    for day in range(options.days):
        make_daily_batch(source, options.rows, day, options.share)
        took, files = merge(binary, table, source, day)
        seconds.append(took)
        if day % 10 == 9:  # Replaced files would fill the disk.
            subprocess.run([binary, "vacuum", table, "--retain", "0h", "--force"], capture_output=True, check=True)
        if day == 9 or day % 90 == 89 or day == options.days - 1:
            now, first = mean(seconds[-10:]), mean(seconds[:10])
            print(f"day {day + 1:3}: {now:.3f} s, {now / first:.2f} times the first days; {files} files", flush=True)
    subprocess.run([binary, "verify", table], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--share", type=float, default=0.001, help="of the keys that change each day")
    parser.add_argument("--deletion-vectors", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        age(arguments.binary.resolve(), Path(scratch), arguments)
