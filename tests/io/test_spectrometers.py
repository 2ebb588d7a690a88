import pytest

import napari_hsi as hsi
from napari_hsi.io.spectrometers import refuse_spectrometer_file

SED = b"Comment: \r\nVersion: 2.2\r\nInstrument: PSR+3500\r\nData:\r\nWvl\tRef\n350\t1\n351\t2\n"
SIG = b"/*** Spectra Vista SIG Data ***/\nname= a.sig\ndata=\n340 1 2 50\n341 1 2 50\n"
JCAMP = b"##TITLE=leaf\n##JCAMP-DX=4.24\n##XYDATA=(X++(Y..Y))\n400 1 2 3\n403 4 5 6\n##END="


@pytest.mark.parametrize(
    ("name", "content", "called"),
    [
        ("leaf.ASD", b"as7" + bytes(481), "ASD"),
        ("leaf.001", b"ASD" + bytes(481), "ASD"),
        ("leaf.sed", SED, "SED"),
        ("leaf.txt", SED, "SED"),
        ("leaf.sig", SIG, "SIG"),
        ("leaf.txt", SIG, "SIG"),
        ("leaf.0", b"\n\n\xfe\xfe" + bytes(100), "OPUS"),
        ("leaf.spc", b"\0K" + bytes(510), "SPC"),
        ("leaf.jdx", JCAMP, "JCAMP"),
        ("leaf.txt", JCAMP, "JCAMP"),
        ("leaf.spa", b"Spectral Data File" + bytes(100), "OMNIC"),
    ],
)
def test_a_spectrometers_file_is_told_what_it_is(tmp_path, name, content, called):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(hsi.HsiError, match=f"{name} is .*{called}.* open that as a table"):
        hsi.open_table(tmp_path / name)


def test_other_paths_pass(tmp_path):
    (tmp_path / "leaf.asd.txt").write_text("ASD,500,600\na,1,2\n")
    assert hsi.open_table(tmp_path / "leaf.asd.txt").shape == (1, 2)
    (tmp_path / "folder.asd").mkdir()
    refuse_spectrometer_file(tmp_path / "folder.asd")
    refuse_spectrometer_file(tmp_path / "absent.asd")
