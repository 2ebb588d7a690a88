import shlex
from dataclasses import replace

import pytest
from support.command import run

import napari_hsi as hsi
from napari_hsi.project.job import BatchJob, _quoted_for_windows
from napari_hsi.spectra.opening import Opening


@pytest.mark.parametrize(
    "opening",
    [
        Opening(white_region=(0, 4, 0, 20), pixel_size_mm=(0.5, 0.25)),
        Opening(calibrate=False, scale=4095.0),
    ],
)
def test_the_command_and_the_script_are_the_same_job(opening, tmp_path, capsys):
    scan = hsi.samples.simulate_tray(tmp_path / 'a "b" $c', height=30, width=40, bands=31)
    job = BatchJob(scan.path.parent, tmp_path / "maps & more", opening, "{kind}_{number}")
    table = hsi.extract(job.opening.opener(scan.path), hsi.open_map(scan.truth_path).values)
    model = hsi.train(hsi.Recipe(classifier="lda"), table).save(tmp_path / "m.hsi")
    first = hsi.classify(model, job.folder, job.out, opener=job.opening.opener, **job.options)
    assert not first.failures
    assert run(*shlex.split(job.as_command(model))[1:]) == 0
    exec(job.as_python(model), {})
    assert capsys.readouterr().out.count("1 finished by an earlier run") == 2
    remote = replace(job, scheduler="tcp://127.0.0.1:8786")
    assert shlex.split(remote.as_command(model)).count(remote.scheduler) == 1


def test_quoting_for_windows():
    assert _quoted_for_windows(r"C:\scans\day-1") == r"C:\scans\day-1"
    assert _quoted_for_windows("C:\\R & D\\") == '"C:\\R & D\\\\"'
    assert _quoted_for_windows("{crop}_{day}") == '"{crop}_{day}"'
