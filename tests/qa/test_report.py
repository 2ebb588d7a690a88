import os
import shutil
import subprocess
import threading
from functools import partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from support import results
from support.data import cube_of, leaf_scene, write_envi
from support.imports import loaded_by

import napari_hsi as hsi
from napari_hsi.batch.classify import classify
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.qa.health import check_cube
from napari_hsi.qa.pictures import thumbnails
from napari_hsi.qa.report import BatchEntry, save_batch_report

MARKUP = '"><img src="leak.png"><script>document.title = "ran"</script>'


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.texts, self.cubes = [], [], []
        self.feed(html)
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if data.strip():
            self.texts.append(data)
            self.cubes += [data] * (self.lasttag == "h3")

    def check_inert(self):
        assert not {"script", "b", "iframe"} & {tag for tag, _ in self.elements}
        for _, attrs in self.elements:
            assert attrs.get("src", attrs.get("href", "#")).startswith(("data:", "#"))
        return self


def parsed(path):
    return Parsed(path.read_text("utf-8")).check_inert()


def entry(name, cube, model=None):
    maps = CubeMaps(model or results.model(), cube.assign_attrs(pixel_size_mm=(0.5, 0.5)))
    image = maps.prediction().compute()
    areas = None if maps.model.is_regression else hsi.class_areas(image)
    return BatchEntry(name, check_cube(maps, image.values), thumbnails(cube, image), areas)


@pytest.fixture(scope="module")
def entries():
    odd, _ = leaf_scene(8)
    odd.values[45:50] += 0.3
    cloth = cube_of(np.full((61, 9, 9), 0.05, "f4"), kind="reflectance")
    cubes = {"fine": leaf_scene(7)[0], MARKUP: odd, "bare": cloth}
    return [*(entry(*named) for named in cubes.items()), BatchEntry("cut", error=f"No {MARKUP}")]


@pytest.mark.parametrize(
    ("make", "pictures", "expected"),
    [
        (results.evaluation, 6, lambda r: f"claimed macro F1 {r.shuffled.scores['f1_macro']:.2f}"),
        (results.regression, 2, lambda r: f"to {r.interval()[1]:.3g} {r.scores['rmse']:.3g} R²"),
        (results.comparison, 5, lambda r: r.verdict()),
        (results.selection, 6, lambda r: "Bands kept 4 of 61"),
        (results.transfer, 1, lambda r: r.summary()),
    ],
)
def test_each_result_has_a_report_and_a_notebook_view(tmp_path, make, pictures, expected):
    page = parsed(hsi.save_report(make(), tmp_path / "report.html", notice=MARKUP))
    assert sum(tag == "img" for tag, _ in page.elements) == pictures
    assert {MARKUP, hsi.methods_paragraph(make())} <= set(page.texts)
    assert expected(make()) in page.text
    assert make().summary() in Parsed(make()._repr_html_()).check_inert().text


def test_a_batch_shows_failures_areas_and_the_most_suspicious_first(tmp_path, entries):
    page = parsed(save_batch_report(tmp_path / "r.html", model=results.model(), entries=entries))
    assert page.cubes == ["bare", MARKUP, "fine"]
    assert "Classified 3 Need a look 2 Failed 1" in page.text
    assert f"cut No {MARKUP}" in page.text
    assert "the mask is empty" in page.text
    pixels = sum(each.areas["pixels"][0] for each in entries[:3])
    share = 100 * pixels / sum(each.areas["pixels"].sum() for each in entries[:3])
    assert f"{results.NAMES[0]} {pixels} {pixels / 4:.1f} {share:.1f} 2" in page.text


def test_batches_of_values_of_nothing_and_of_undecodable_names(tmp_path):
    model = results.model(results.MASKED.replace(classifier="pls"))
    one = entry("caf\udce9", leaf_scene(7)[0], model)
    page = parsed(save_batch_report(tmp_path / "r.html", model=model, entries=[one]))
    assert page.cubes == ["caf?"]
    assert "predicted value" in page.text
    assert not parsed(save_batch_report(tmp_path / "r.html", model=model, entries=[])).cubes


def test_models_and_batches_in_a_notebook(tmp_path):
    assert ", ".join(results.NAMES) in Parsed(results.model()._repr_html_()).check_inert().text
    write_envi(tmp_path / "in" / "bare.hdr", np.full((61, 9, 9), 0.05, "f4"))
    shown = Parsed(classify(results.model(), tmp_path / "in", tmp_path / "out")._repr_html_())
    assert "bare Nothing was classified" in shown.text


def test_other_names_and_other_things_are_refused(tmp_path):
    with pytest.raises(hsi.HsiError, match=r"ends in \.html"):
        hsi.save_report(results.evaluation(), tmp_path / "spectra.csv")
    with pytest.raises(hsi.HsiError, match=r"must be an Evaluation, .* not a DataArray"):
        hsi.save_report(results.table(), tmp_path / "report.html")
    assert not list(tmp_path.iterdir())


def test_a_batch_report_loads_no_plotting_or_training_library(tmp_path):
    results.model().save(tmp_path / "m.hsi")
    script = (
        "import napari_hsi as hsi; from napari_hsi.qa.report import save_batch_report;"
        "save_batch_report('r.html', model=hsi.load_model('m.hsi'), entries=[])"
    )
    assert not loaded_by(script, cwd=tmp_path) & {"matplotlib", "sklearn", "numba"}


def test_in_a_browser_names_stay_text_and_nothing_is_fetched(tmp_path, entries):
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if (browser := next(found, None)) is None:
        pytest.skip("needs Chromium on the PATH")
    many = entries + entries[:1] * 860
    save_batch_report(tmp_path / "r.html", model=results.model(), entries=many)
    requested = []

    class Recording(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requested.append(self.path)

    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
    flags += " --disable-background-networking --disable-component-update --enable-logging=stderr"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Recording, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        profile = f"--user-data-dir={Path(tmp_path, 'profile')}"
        command = [
            browser,
            *flags.split(),
            profile,
            f"http://127.0.0.1:{server.server_port}/r.html",
        ]
        try:
            run = subprocess.run(
                command, capture_output=True, encoding="utf-8", timeout=120, check=True
            )
        finally:
            server.shutdown()
    page = Parsed(run.stdout).check_inert()
    assert requested == ["/r.html"]
    assert "Content Security Policy" not in run.stderr, "the page tried to load something"
    assert (page.texts[0], len(page.cubes), page.cubes[1]) == ("Class maps", 863, MARKUP)
    assert set(results.NAMES) <= set(page.texts)
