"""Builds the parsers with libFuzzer, AddressSanitizer and UndefinedBehaviorSanitizer, and fuzzes them.

The rest is linked from the release build. Corpora, logs and findings go to build/fuzz/TARGET.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from seeds import SEEDS

from tidy import CHECKOUT, ENVIRONMENT, read_units

RELEASE = CHECKOUT / "build/release"
WORK = CHECKOUT / "build/fuzz"
PROGRAM = WORK / "tarn_fuzz"
JOBS = int(os.environ.get("JOBS", 0)) or os.process_cpu_count()
CLANG = str(ENVIRONMENT / "bin/clang++-22")
SANITIZERS = ["-fsanitize=address,undefined,fuzzer-no-link", "-fno-sanitize=vptr,function", "-fno-sanitize-recover=all"]
# GCC and Clang give nlohmann's ordered_map different sizes, and the program has code from both.
ASAN_OPTIONS = "new_delete_type_mismatch=0:detect_leaks=0:detect_stack_use_after_return=0:quarantine_size_mb=64"
PARSERS = re.compile(
    r"""tests/fuzz/(?!replay) | src/format/(avro_(?!from)|bytes|delete_block|hfile|log_block|thrift)
    | src/timeline/(java_properties|config|commit_metadata|metadata_records|plans)
    | src/connectors/(binlog_|pgoutput|event|json_members|logged_statement|spelling)
    | src/server/postgres/(?!door) | src/sql/(tokens|dialect|postgres/dialect)
    | src/sql/statements/(parser|type_syntax|spark_clauses|dispatch|schedule_syntax|create_table|alter|call|grants)""",
    re.VERBOSE,
)
# Statements run, and may name any file or host. So there is no network, and only the target's folder can be written.
CONFINED = ["unshare", "--map-root-user", "--net", "--mount", "bash", "-ec"]
CONFINED += [
    'mount --bind "$PWD" "$PWD"; cd "$PWD"; '
    'for m in / "$(stat -c %m ..)"; do mount -o remount,bind,ro "$m"; done; exec "$@"',
    "-",
]


def compile_unit(unit):
    output = WORK / "objects" / (str(unit.source.relative_to(CHECKOUT)).replace("/", "-") + ".o")
    flags = [*unit.flags, "-O1", "-gline-tables-only", "-w", "-D_GLIBCXX_ASSERTIONS", *SANITIZERS]
    subprocess.run([ENVIRONMENT / "bin/ccache", CLANG, *flags, "-c", unit.source, "-o", output], check=True)
    return output


def build():
    (WORK / "objects").mkdir(parents=True, exist_ok=True)
    own = [unit for unit in read_units(RELEASE) if unit.source.is_relative_to(CHECKOUT)]
    units = [unit for unit in own if PARSERS.match(str(unit.source.relative_to(CHECKOUT)))]
    with ThreadPoolExecutor(JOBS) as pool:
        objects = list(pool.map(compile_unit, units))
    steps = subprocess.check_output(
        [ENVIRONMENT / "bin/ninja", "-C", RELEASE, "-t", "commands", "-s", "bin/tarn_replay"], text=True
    )
    libraries = [
        word for word in shlex.split(steps) if re.search(r"\.(a|so[.\d]*)$|^-l|^-Wl,-rpath|^-[BL]|^-fuse-ld", word)
    ]
    target = units[0].flags[:3]
    subprocess.run(
        [CLANG, *target, *SANITIZERS, "-fsanitize=fuzzer", *objects, *libraries, "-o", PROGRAM], cwd=RELEASE, check=True
    )


def fuzz(name, seconds):
    """Starts again after a finding, until the time is used. Returns whether there was none."""
    folder = WORK / name
    for part in ("corpus", "findings", "scratch"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]()):
        (folder / f"corpus/seed-{number}").write_bytes(seed)
    variables = {"TARN_FUZZ_TARGET": name, "TMPDIR": str(folder / "scratch"), "HOME": str(folder / "scratch")}
    variables |= {"ARROW_DEFAULT_MEMORY_POOL": "system", "ASAN_OPTIONS": ASAN_OPTIONS}
    variables |= {
        "UBSAN_OPTIONS": "print_stacktrace=1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "PATH": os.environ["PATH"],
    }
    options = ["corpus", "-artifact_prefix=findings/", "-timeout=20", "-malloc_limit_mb=1024", "-print_final_stats=1"]
    options += ["-entropic_scale_per_exec_time=1"]
    deadline, failures = time.monotonic() + seconds, 0
    with open(folder / "log", "w+", errors="replace") as log:
        while (left := round(deadline - time.monotonic())) > 0 and failures < 10:
            command = [*CONFINED, PROGRAM, *options, f"-max_total_time={left}"]
            ran = subprocess.run(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            failures += ran.returncode != 0
        log.seek(0)
        text = log.read()
    runs = sum(map(int, re.findall(r"number_of_executed_units: (\d+)", text)))
    edges = max(map(int, re.findall(r" cov: (\d+)", text)), default=0)
    print(
        f"{name}: {runs:,} inputs, {edges:,} edges, {failures} failures",
        *sorted(set(re.findall(r"^SUMMARY.*", text, re.MULTILINE))),
        sep="\n  ",
        flush=True,
    )
    return failures == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", choices=SEEDS, help="default: all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    options = parser.parse_args()
    build()
    with ThreadPoolExecutor(JOBS) as pool:
        results = list(pool.map(lambda name: fuzz(name, options.seconds), options.targets or SEEDS))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
