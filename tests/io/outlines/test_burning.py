import numpy as np
import pytest
from rasterio.features import rasterize

from napari_hsi.io.outlines.burning import burn
from napari_hsi.io.outlines.drawing import rectangle, ring

SIZE = (70, 90)


def features(seed):
    """Stars that overlap and leave the image, each with a hole and a second part."""
    rng, angles = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 9)[:-1]

    def star(centre, low, high):
        radii = rng.uniform(low, high, (8, 1))
        return ring(centre + radii * np.column_stack([np.cos(angles), np.sin(angles)]))

    centres = rng.uniform(-5, 80, (6, 2))
    return [[[star(c, 12, 30), star(c, 2, 6)], [star(c + 20, 4, 9)]] for c in centres]


def by_gdal(polygons):
    return rasterize([{"type": "Polygon", "coordinates": own} for own in polygons], SIZE) > 0


def pixels(runs, index):
    own = runs[runs.value == index]
    assert not own.overlaps
    return own.with_values(own.value + 1).paint(SIZE, bool)


@pytest.mark.parametrize("seed", range(5))
def test_each_feature_has_the_pixels_that_gdal_gives_it(seed):
    runs = burn(shapes := features(seed), SIZE)
    for index, polygons in enumerate(shapes):
        np.testing.assert_array_equal(pixels(runs, index), by_gdal(polygons))


@pytest.mark.parametrize("margin", [(3.0, 3.0), (0.4, 0.4), (1.5, 4.5)])
def test_a_margin_is_a_true_distance_from_the_outline(margin):
    runs = burn(shapes := features(0), SIZE, margin)
    centres = (np.moveaxis(np.indices(SIZE)[::-1], 0, -1)[..., None, :] + 0.5) / margin
    for index, polygons in enumerate(shapes):
        rings = [points / margin for polygon in polygons for points in polygon]
        starts, steps = (
            np.vstack([r[:-1] for r in rings]),
            np.vstack([r[1:] - r[:-1] for r in rings]),
        )
        along = (((centres - starts) * steps).sum(-1) / (steps**2).sum(-1)).clip(0, 1)
        distance = np.linalg.norm(centres - starts - along[..., None] * steps, axis=-1).min(axis=-1)
        clear = np.abs(distance - 1) > 0.006  # the round ends have 16 sides
        expected = by_gdal(polygons) & (distance > 1)
        np.testing.assert_array_equal(pixels(runs, index)[clear], expected[clear])


def test_neighbours_share_no_pixel_and_lose_none_on_an_edge_through_centres():
    plots = [[rectangle(x + 0.5, y + 0.5, x + 4.5, y + 4.5)] for y in (2, 6) for x in (2, 6)]
    runs = burn(plots, SIZE)
    assert not runs.overlaps
    assert runs.areas().tolist() == [16] * 4
