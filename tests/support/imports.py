"""What a script costs in imports."""

import subprocess
import sys


def loaded_by(script, *arguments, cwd=None):
    """Run a script in a new interpreter, and return the names of the modules that it loaded."""
    script = f"import sys\n{script}\nprint(*sys.modules)"
    command = [sys.executable, "-c", script, *arguments]
    modules = set(subprocess.check_output(command, cwd=cwd, text=True).split())
    assert "sys" in modules
    return modules
