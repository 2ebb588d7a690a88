"""Places in the repository and in the real data."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
SAMPLE_DATA = ROOT / "sample_data"
MAIZE_KERNEL = Path("corn-kernel", "4-22-22_right_same_B73_top_00.hdr")
"""Inside the ``real_data`` folder."""
