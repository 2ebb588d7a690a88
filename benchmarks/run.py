"""Runs every speed benchmark, or those that are named, and prints Markdown tables.

python benchmarks/run.py [--quick] [--large] [NAME ...]
"""

import subprocess
import sys
from pathlib import Path

SCRIPTS = (
    *("main_job", "trees", "dense_models", "network_training", "learning", "tuning", "band_search"),
    *("regions", "masks", "indices", "everyday", "formats", "tables", "fusion", "qa"),
    *("commands", "batches", "traits", "scaling", "viewer", "dock"),
)
HEADER = "| Job | Peer | Ours | Theirs | Ratio | Results |\n|---|---|---|---|---|---|"

if __name__ == "__main__":
    options = [word for word in sys.argv[1:] if word.startswith("--")]
    failed = []
    for name in [word for word in sys.argv[1:] if word not in options] or SCRIPTS:
        print(f"\n## {name}\n\n{HEADER}", flush=True)
        if subprocess.run(
            [sys.executable, Path(__file__).with_name(f"{name}.py"), *options]
        ).returncode:
            failed.append(name)
    sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)
