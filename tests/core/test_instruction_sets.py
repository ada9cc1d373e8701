import os
import subprocess
import sys
from pathlib import Path

import pytest

import mlpcore
from mlpcore import _core


@pytest.mark.parametrize("name", _core.available_instruction_sets())
def test_the_kernels_pass_on_each_instruction_set(name, run_python):
    assert f"instruction_set: {name}\n" in run_python(
        "import mlpcore; mlpcore.show_config()", MLPCORE_ISA=name
    )
    if name != mlpcore._base.machine.INSTRUCTION_SET:  # that one is tested in this process
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            Path(__file__).with_name("test_kernels.py"),
        ]
        done = subprocess.run(
            command, env={**os.environ, "MLPCORE_ISA": name}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-3000:]


def test_an_unknown_instruction_set_is_refused(run_python):
    script = """
        try:
            import mlpcore
        except ValueError as error:
            print(error)
    """
    assert "MLPCORE_ISA must be one of" in run_python(script, MLPCORE_ISA="mmx")
