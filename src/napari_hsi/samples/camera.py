"""A simulated line-scan camera: it turns scenes into raw ENVI files with their references."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from napari_hsi.core.files import atomic_paths
from napari_hsi.core.legend import Legend
from napari_hsi.core.ownership import chosen_names
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.typing import Array, Floats
from napari_hsi.io.envi.reader import INTERLEAVES
from napari_hsi.io.save import save_cube
from napari_hsi.samples.canvas import Cloth
from napari_hsi.samples.optics import CLOTH, absorption, bell, drift, reflectance

NOTICE = "Simulated by napari-hsi. These are not measurements."

_CEILING = 4095
_STRIP_VALUES = 2**23
_TILE_VALUES = 2**17
_NOISE_VALUES = 2**19


@dataclass(frozen=True)
class SimulatedScan:
    """The files of a simulated scan. The first three are ENVI headers."""

    path: Path
    white: Path
    dark: Path
    truth_path: Path
    legend: Legend


class LineScanner:
    """A 12-bit camera under an uneven halogen lamp, as it is during one scan."""

    def __init__(
        self, wavelengths: Floats, width: int, rng: np.random.Generator, instability: float = 0.02
    ) -> None:
        self.wavelengths, self.width, self.rng = wavelengths, width, rng
        shape = (len(wavelengths), width)
        response = 0.1 + 0.9 * bell(np.linspace(0, 1, shape[0]), 0.5, 0.28)
        lamp = 0.55 + 0.45 * bell(np.linspace(-1, 1, width), rng.normal(0, 0.15), 0.75)
        elements = rng.normal(1, 0.012, shape)
        self.white = (rng.uniform(2900, 3300) * response[:, None] * lamp * elements).astype("f4")
        self.dark = rng.normal(rng.uniform(95, 110), 3, shape).astype("f4")
        # Lamp and spectrograph both move a little between the references and the scan.
        self.gain = self.white * drift(wavelengths, instability, rng)[:, None].astype("f4")
        self.absorbers = absorption(wavelengths + rng.normal(0, 0.3))
        self.noise = rng.standard_normal(_NOISE_VALUES + self.white.size, np.float32)

    @chosen_names()
    def record(
        self,
        folder: Path,
        name: str,
        scenes: Iterable[Cloth],
        height: int,
        legend: Legend,
        *,
        interleave: str,
        progress: Progress,
    ) -> SimulatedScan:
        """Scan the scenes one after another, ``height`` lines in all, and write every file."""
        truth: list[Array] = []

        def noted() -> Iterator[Cloth]:
            for scene in scenes:
                truth.append(scene.labels)
                yield scene

        files = self.write_scan(
            folder, name, noted(), height, interleave=interleave, progress=progress
        )
        labels = legend.attach(xr.DataArray(np.concatenate(truth), dims=("y", "x"), name="labels"))
        truth_path = save_cube(labels, folder / f"{name}_labels.tif")
        progress(height, height, f"Simulating {name}")
        return SimulatedScan(*files, truth_path, legend)

    @chosen_names()
    def write_scan(
        self,
        folder: Path,
        name: str,
        scenes: Iterable[Cloth],
        height: int,
        *,
        interleave: str,
        progress: Progress = silent,
    ) -> tuple[Path, Path, Path]:
        """Write the scan and its white and dark references, with no labels."""

        def strips() -> Iterator[Array]:
            done = 0
            for scene in scenes:
                for strip in self._scan(scene):
                    progress(done, height, f"Simulating {name}")
                    yield strip
                    done += len(strip)

        path = self._write(folder, name, strips(), height, interleave)
        lines = int(np.clip(height // 24, 2, 16))
        white, dark = (
            self._write(folder, f"{prefix}_{name}", [self._frames(light, lines)], lines, interleave)
            for prefix, light in [("WHITEREF", self.white), ("DARKREF", 0 * self.white)]
        )
        return path, white, dark

    def _scan(self, scene: Cloth) -> Iterator[Array]:
        """Yield uint16 (y, band, x) strips. Most pixels are cloth, so that is drawn first."""
        cloth = self.gain * reflectance(CLOTH, self.absorbers)[:, None]
        spread = _noise_level(cloth * scene.shade.mean())
        step = max(_STRIP_VALUES // cloth.size, 1)
        for top in range(0, scene.shape[0], step):
            shades = scene.shade[top : top + step]
            strip = np.empty((len(shades), *cloth.shape), np.uint16)
            for line, shade in zip(strip, shades, strict=True):
                start = self.rng.integers(_NOISE_VALUES)
                counts = self.noise[start : start + cloth.size].reshape(cloth.shape) * spread
                counts += self.dark
                counts += cloth * shade
                line[...] = counts
            self._draw_objects(strip, scene, top)
            yield strip

    def _draw_objects(self, strip: Array, scene: Cloth, top: int) -> None:
        gain, dark = self.gain.T.copy(), self.dark.T.copy()
        noise = sliding_window_view(self.noise, len(self.wavelengths))
        rows, cols = np.nonzero(scene.covered[top : top + len(strip)])
        step = max(_TILE_VALUES // len(self.wavelengths), 1)
        for start in range(0, len(rows), step):
            ys, xs = rows[start : start + step], cols[start : start + step]
            counts = scene.spectra((ys + top, xs), self.absorbers) * gain[xs]
            counts += _noise_level(counts) * noise[self.rng.integers(_NOISE_VALUES, size=len(ys))]
            counts += dark[xs]
            strip[ys, :, xs] = np.minimum(counts, _CEILING)

    def _frames(self, light: Floats, lines: int) -> Array:
        # Each line of a reference is the mean of several exposures, so it is less noisy.
        noise = 0.4 * self.rng.standard_normal((lines, *light.shape), np.float32)
        return (self.dark + light + _noise_level(light) * noise).astype(np.uint16)

    def _write(
        self, folder: Path, name: str, strips: Iterable[Array], height: int, interleave: str
    ) -> Path:
        from spectral.io.envi import write_envi_header

        order = ["ybx".index(axis) for axis in INTERLEAVES[interleave]]
        header = {
            "description": NOTICE,
            "samples": self.width,
            "lines": height,
            "bands": len(self.wavelengths),
            "header offset": 0,
            "file type": "ENVI Standard",
            "data type": 12,
            "interleave": interleave,
            "byte order": 0,
            "wavelength units": "Nanometers",
            "wavelength": self.wavelengths.tolist(),
        }
        pair = [folder / f"{name}.hdr", folder / f"{name}.raw"]
        with atomic_paths(pair) as (text, raw), raw.open("wb") as file:
            top = 0
            for strip in strips:
                stored = np.ascontiguousarray(strip.transpose(order), "<u2")
                if interleave == "bsq":
                    for band, lines in enumerate(stored):
                        file.seek(2 * self.width * (band * height + top))
                        file.write(lines.data)
                else:
                    file.write(stored.data)
                top += len(strip)
            write_envi_header(str(text), header)
        return folder / f"{name}.hdr"


def _noise_level(signal: Floats) -> Floats:
    """Return the deviation of shot and read noise, in counts."""
    return np.sqrt(0.1 * signal + 3)
