"""Reading and writing tables of simulated spectra, beside pandas."""

from functools import partial

import numpy as np
import pandas as pd
from harness import QUICK, race, scratch

from napari_hsi.io.tables.files import open_table, save_table

BANDS = 200


def simulated(rows):
    random = np.random.default_rng(0)
    values = random.random((rows, BANDS)).round(5).astype(np.float32)
    frame = pd.DataFrame(values, columns=[str(400 + 3 * band) for band in range(BANDS)])
    frame.insert(0, "label", random.choice(["healthy", "rust", "treated"], rows))
    frame.insert(1, "tray", random.integers(1, 20, rows))
    return frame


def same_table(table, frame):
    values = frame.iloc[:, 2:].to_numpy(np.float32)
    return np.array_equal(table, values) and table.label.values.tolist() == frame.label.tolist()


def race_reading(job, path, **options):
    peer = {"pandas.read_csv": lambda: pd.read_csv(path, **options)}
    # On a virtual machine, the first run of either side waits for memory that was never used.
    open_table(path), pd.read_csv(path, **options)
    race(job, lambda: open_table(path), peer, agree=same_table)


def main(folder):
    path, other = folder / "table.csv", folder / "other.csv"
    for rows in (700,) if QUICK else (700, 100_000):
        save_table(simulated(rows), path)
        race_reading(f"Open a CSV, {rows:,} x {BANDS}", path)

    rows = 100 if QUICK else 20_000
    frame, size = simulated(rows), f"{rows:,} x {BANDS}"
    table = open_table(save_table(frame, path))
    race(
        f"Save a CSV, {size}",
        lambda: save_table(table, other),
        {"DataFrame.to_csv": lambda: frame.to_csv(path, index=False)},
        agree=lambda *_: pd.read_csv(other).equals(pd.read_csv(path)),
    )
    path.write_text(other.read_text().replace(",", ";").replace(".", ","))
    race_reading(f"Open a CSV with decimal commas, {size}", path, sep=";", decimal=",")

    rows = 20 if QUICK else 700
    workbook = save_table(simulated(rows), folder / "table.xlsx")
    peers = {
        f"pandas.read_excel, {engine}": partial(pd.read_excel, workbook, engine=engine)
        for engine in ("openpyxl", "calamine")
    }
    race(f"Open an xlsx, {rows:,} x {BANDS}", lambda: open_table(workbook), peers, agree=same_table)


if __name__ == "__main__":
    with scratch() as folder:
        main(folder)
