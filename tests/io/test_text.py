import pytest

from napari_hsi.core.errors import FileError
from napari_hsi.io.text import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["Äpfel", "µm", "±", "label;550\nGröße;1,5\n", ""])
def test_short_western_text_decodes(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.txt", limit=100) == text


@pytest.mark.parametrize("text", ["# λ\nversion = 1\n", "Пшеница", "小麦"])
def test_other_scripts_decode_from_utf8(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read_text(tmp_path / "a.txt", limit=100) == text


def test_missing_large_and_binary_files_are_refused(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\x81\x8d\xff" * 4)
    with pytest.raises(FileError, match=r"12 bytes; the limit .* 10"):
        read_text(tmp_path / "a.txt", limit=10)
    with pytest.raises(FileError, match="UTF-8"):
        read_text(tmp_path / "a.txt", limit=100)
    for path in (tmp_path / "absent.txt", tmp_path):
        with pytest.raises(FileError, match="Cannot read"):
            read_text(path, limit=10**6)
