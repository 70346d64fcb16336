"""What only shows in a process of its own: pipes, terminals, signals and imports."""

import json
import os
import pty
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from subprocess import PIPE

REPLAY = [sys.executable, "-m", "stream_od", "replay"]


@contextmanager
def replaying(*arguments, **streams):
    with subprocess.Popen([*REPLAY, *arguments], **{"stdout": PIPE, "stderr": PIPE, **streams}) as process:
        watchdog = threading.Timer(300, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def test_a_live_pipe_is_scored_as_it_comes_until_ctrl_c(frame):
    with replaying("-", stdin=PIPE) as process:
        process.stdin.write(frame[:1501].to_csv(index=False).encode())
        process.stdin.flush()
        assert any(json.loads(line)["source"]["offset"] == 1500 for line in process.stdout)
        process.send_signal(signal.SIGINT)
        errors = process.stderr.read().decode()
        assert process.wait() == 130
    assert "Scored 1,501 records" in errors and "Traceback" not in errors


def test_parquet_through_a_pipe(frame):
    with replaying("-", stdin=PIPE) as process:
        assert b"Scored 2,000 records" in process.communicate(frame.to_parquet())[1]


def test_a_closed_pipe_ends_the_run_quietly(frame, tmp_path):
    with replaying(tmp_path / "data.csv") as process:
        process.stdout.close()
        errors = process.stderr.read().decode()
        assert process.wait() == 1
    assert "Scored" in errors and "error" not in errors.lower()


def test_a_terminal_gets_colour_and_users_text_stays_text(frame, tmp_path):
    frame.rename(columns={"heat": "[blink]heat\x1b]0;x\x07"}).to_csv(tmp_path / "data.csv", index=False)
    screen, terminal = pty.openpty()
    variables = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
    shown = b""
    with replaying(tmp_path / "data.csv", stdout=terminal, stderr=terminal, env=variables):
        os.close(terminal)
        with os.fdopen(screen, "rb", buffering=0) as output, suppress(OSError):
            while chunk := output.read(4096):
                shown += chunk
    assert rb"[blink]heat\x1b]0;x\x07 is 500" in shown
    assert b"\x1b[1;3" in shown and b"\x1b]" not in shown and b'"schema"' not in shown


def test_help_loads_no_heavy_library():
    done = subprocess.run([sys.executable, "-X", "importtime", *REPLAY[1:], "--help"], capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded and loaded.isdisjoint({"numba", "numpy", "pyarrow", "river", "kafka"})
