import gzip
import locale

import pytest

from napari_hsi.core.errors import FileError
from napari_hsi.io.text import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["Äpfel", "±", "label;550\nGröße;1,5\n", "Пшеница", "小麦", ""])
def test_unicode_decodes(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.txt", limit=100) == text


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Größe", "cp1252"),
        ("jabłko", "cp1250"),
        ("Пшеница", "cp1251"),
        ("buğday", "cp1254"),
        ("りんご", "cp932"),
        ("玉米", "cp936"),
        ("µg/m², 20 °C", "cp1252"),
    ],
)
def test_the_machines_code_page_decodes(tmp_path, monkeypatch, word, encoding):
    monkeypatch.setattr(locale, "getencoding", lambda: encoding)
    text = f"crop;550\n{word};1"
    for saved_as in (encoding, "utf-8"):
        (tmp_path / "a.csv").write_bytes(text.encode(saved_as))
        assert read_text(tmp_path / "a.csv", limit=100) == text


@pytest.mark.parametrize("own", ["UTF-8", "cp65001", "ANSI_X3.4-1968"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_a_single_late_letter_is_western_where_there_is_no_code_page(
    tmp_path, monkeypatch, own, encoding
):
    monkeypatch.setattr(locale, "getencoding", lambda: own)
    text = "a;0,5\n" * 100_000 + "µ;1\n"
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.csv", limit=10**6) == text


def test_gzip_is_unpacked_up_to_the_limit(tmp_path):
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress("µ;1\n".encode() * 100))
    assert read_text(path, limit=500) == "µ;1\n" * 100
    with pytest.raises(FileError, match="unpacks to over 499"):
        read_text(path, limit=499)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(FileError, match="Cannot read"):
        read_text(path, limit=500)


def test_missing_large_and_binary_files_are_refused(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\x81\x8d\xff" * 4)
    with pytest.raises(FileError, match=r"12 bytes; the limit .* 10"):
        read_text(tmp_path / "a.txt", limit=10)
    with pytest.raises(FileError, match="UTF-8"):
        read_text(tmp_path / "a.txt", limit=100)
    for path in (tmp_path / "absent.txt", tmp_path):
        with pytest.raises(FileError, match="Cannot read"):
            read_text(path, limit=10**6)
