"""A short run of the trial in benchmarks/kills.py."""

import subprocess
import sys

from support.paths import ROOT


def test_kills_and_simultaneous_runs_lose_nothing():
    command = [sys.executable, ROOT / "benchmarks" / "kills.py", "--quick", "--seed", "1"]
    trial = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert trial.returncode == 0, trial.stdout + trial.stderr
    assert trial.stdout.count(": 0 lost anything") == 2
