import numpy as np
import pytest
from support.cameras import scene, split

import napari_hsi as hsi

POSE = {"pixel": (1.5, 2), "turn": 3, "mirror": (1, -1), "shift": (2, -3)}
SPOTS = np.array([[15, 15], [15, 100], [75, 20], [70, 105]])


def clicks(pair, slip=0.0):
    there = SPOTS @ pair.matrix[:2, :2].T + pair.matrix[:2, 2]
    return np.stack([SPOTS, there + np.random.default_rng(0).normal(0, slip, there.shape)], 1)


@pytest.fixture(scope="module")
def pair():
    return split(scene(), **POSE)


@pytest.fixture(scope="module")
def rig(pair):
    return hsi.align(pair.first, pair.second)


def test_it_says_what_it_found(rig):
    assert "1.5 x 2 of the first's. Its picture is mirrored left to right and then" in str(rig)
    assert "turned 3.0°" in str(rig)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (np.copy, "1 x 1 of the first's."),
        (np.fliplr, "is mirrored left to right."),
        (np.flipud, "is mirrored top to bottom."),
        (np.rot90, "is turned 90.0° anticlockwise."),
        (lambda a: np.rot90(a, -1), "is turned 90.0° clockwise."),
        (lambda a: np.rot90(a, 2), "is turned by 180°."),
        (np.transpose, "is mirrored left to right and then turned 90.0° anticlockwise."),
        (lambda a: np.rot90(np.fliplr(a), -1), "left to right and then turned 90.0° clockwise."),
    ],
)
def test_turns_and_mirrors_are_named_as_they_look(change, words):
    second = change(np.arange(9).reshape(3, 3))
    origin, right, below = (np.argwhere(second == pixel)[0] for pixel in (0, 1, 3))
    matrix = np.column_stack([below - origin, right - origin, origin])
    assert str(hsi.Alignment(matrix.tolist())).endswith(words)


def test_a_rig_is_saved_and_reused_as_it_is(rig, tmp_path):
    path = rig.save(tmp_path / "rig.toml")
    assert hsi.Alignment.load(path) == rig
    other = split(scene(1), **POSE)
    fused = hsi.fuse(other.first, other.second, alignment=path)
    assert hsi.Alignment.of(fused).matrix == rig.matrix
    assert hsi.Alignment.of(fused).error < 0.2
    assert "rig.toml" in fused.attrs["inputs"]


def test_a_rig_fuses_a_scene_with_no_detail(rig):
    noise = np.random.default_rng(0).normal(0.4, 0.003, (24, 90, 120))
    blank = split(scene().copy(data=noise), noise=1, **POSE)
    assert hsi.Alignment.of(hsi.fuse(blank.first, blank.second, alignment=rig)).error is None


@pytest.mark.parametrize("change", [{"other": scene(1)}, {"shift": (12, -3)}], ids=str)
def test_a_rig_does_not_hide_a_wrong_pair_or_a_moved_camera(rig, change):
    wrong = split(scene(), **POSE | change)
    with pytest.raises(hsi.HsiError, match="do not match under the rig"):
        hsi.fuse(wrong.first, wrong.second, alignment=rig)


def test_a_rig_is_refused_for_other_cameras(pair, rig):
    with pytest.raises(hsi.HsiError, match="120 and 60 columns"):
        hsi.fuse(pair.second, pair.first, alignment=rig)


@pytest.mark.parametrize("text", ["version = 1", "matrix = [[0, 0, 0], [0, 0, 0]]", "matrix = ["])
def test_other_files_are_no_alignment(tmp_path, text):
    (tmp_path / "rig.toml").write_text(text)
    with pytest.raises(hsi.HsiError, match="not an alignment"):
        hsi.Alignment.load(tmp_path / "rig.toml")


def test_rough_points_are_refined_even_at_a_large_turn():
    pair = split(scene(), pixel=(1.5, 1.5), turn=30, field=(1.6, 1.4))
    found = hsi.align(pair.first, pair.second, points=clicks(pair, 1).tolist())
    assert pair.error(found.matrix) < 0.2


def test_points_stand_where_the_pictures_cannot_be_compared(tmp_path):
    pair = split(scene(), other=scene(1), **POSE)
    rows = (";".join(f"{n:.3f}".replace(".", ",") for n in p.ravel()[::-1]) for p in clicks(pair))
    (tmp_path / "p.csv").write_text("Second X;Second Y;First X;First Y\n" + "\n".join(rows))
    found = hsi.align(pair.first, pair.second, points=tmp_path / "p.csv")
    assert found.method == "points"
    assert pair.error(found.matrix) < 0.01
    assert hsi.fuse(pair.first, pair.second, alignment=found).shape[1:] == (90, 120)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: p[:2], "at least 3"),
        (lambda p: p[:, :, ::-1], "outside the first"),
        (lambda p: np.stack([p[:, 0], p[[1, 0, 2, 3], 1]], 1), "do not fit one|one line"),
        (lambda p: np.linspace(p[0], p[3], 4), "one line"),
        (lambda p: p[:, 0], "Give each point"),
    ],
)
def test_bad_points_are_refused(pair, change, cause):
    with pytest.raises(hsi.HsiError, match=cause):
        hsi.align(pair.first, pair.second, points=change(clicks(pair)))
