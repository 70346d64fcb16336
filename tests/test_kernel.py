"""Compiling and its cache, which only show in a process of their own."""

import os
import subprocess
import sys

PROGRAM = "from stream_od import ISOD; print(ISOD().score_learn_many([[row**2] for row in range(99)]).sum())"


def test_a_program_is_told_of_a_compile_and_the_next_one_needs_none(tmp_path):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run([sys.executable, "-c", PROGRAM], env=variables, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert (first.stderr.count("compiling ISOD"), second.stderr) == (1, "")
    assert float(first.stdout) == float(second.stdout) > 0
