"""Speed through every interface, beside the peers, on one core each and in one run. It needs Linux."""

import argparse
import platform
import re
from pathlib import Path

from benchmarks import command, features, peers, recovery, service, speed
from benchmarks.cores import on_one_core
from stream_od.engine import compile_kernels

RECORDS = 500_000
PARTS = ["peers", "python", "files", "start-up", "features", *service.CASES, "recovery"]


def parse(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default, all but soak")
    parser.add_argument("--dsalmon", metavar="PYTHON", help="an interpreter that has dSalmon")
    parser.add_argument("--share", type=float, default=1.0, help="of the records and seconds, for a quick look")
    arguments = parser.parse_args(words)
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    arguments.parts = arguments.parts or [part for part in PARTS if part != "soak"]
    return arguments


def main() -> None:
    arguments = parse()
    parts, records = arguments.parts, round(arguments.share * RECORDS)
    processors = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    print(f"{len(processors)} x {processors[0]}, Python {platform.python_version()}")
    compile_kernels()
    with on_one_core():
        if "peers" in parts:
            speed.against_peers(records, peers.interpreters(arguments.dsalmon))
        if "python" in parts:
            speed.other_cases(records)
        if "files" in parts:
            command.files(records)
        if "start-up" in parts:
            command.start_up()
    if "features" in parts:
        features.measure(records)
    if cases := [part for part in parts if part in service.CASES]:
        service.run_cases(cases, arguments.share)
    if "recovery" in parts:
        recovery.measure(arguments.share)


if __name__ == "__main__":
    main()
