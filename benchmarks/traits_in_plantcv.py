"""What benchmarks/traits.py races against. It runs in an environment that has PlantCV.

python traits_in_plantcv.py FOLDER OUT.csv
"""

import csv
import sys
from pathlib import Path

from plantcv import plantcv as pcv

TRAITS = ("area", "height", "width", "mean_index_ndvi", "med_index_ndvi", "std_index_ndvi")

with Path(sys.argv[2]).open("w", newline="") as file:
    table = csv.writer(file)
    table.writerow(["cube", "x", "y", *TRAITS])
    for scan in sorted(Path(sys.argv[1]).glob("tray*.raw")):
        names = scan.name, f"WHITEREF_{scan.name}", f"DARKREF_{scan.name}"
        raw, white, dark = (pcv.readimage(str(scan.with_name(n)), mode="envi") for n in names)
        cube = pcv.hyperspectral.calibrate(raw, white, dark)
        ndvi = pcv.spectral_index.ndvi(cube)
        mask = ((ndvi.array_data > 0.5) * 255).astype("uint8")
        objects, count = pcv.create_labels(mask)
        pcv.outputs.clear()
        pcv.analyze.size(cube.pseudo_rgb, objects, count)
        pcv.analyze.spectral_index(ndvi, objects, count)
        for found in pcv.outputs.observations.values():
            centre = found["center_of_mass"]["value"]
            table.writerow([scan.stem, *centre, *(found[name]["value"] for name in TRAITS)])
