"""Places in the repository and in the real data."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
SAMPLE_DATA = ROOT / "sample_data"
SALAMI_NM = [
    410,
    438,
    450,
    468,
    502,
    519,
    572,
    591,
    625,
    639,
    653,
    695,
    835,
    863,
    880,
    913,
    929,
    940,
    955,
]
SALAMI_DAYS = ["01", "06", "13", "20", "28"]
MAIZE_KERNEL = Path("corn-kernel", "4-22-22_right_same_B73_top_00.hdr")
"""Inside the ``real_data`` folder."""
