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
        ("玉米", "gbk"),
        ("blé", "mac-roman"),
    ],
)
def test_a_code_page_is_refused_not_guessed(tmp_path, word, encoding):
    (tmp_path / "a.csv").write_bytes(f"crop;550\n{word};1".encode(encoding))
    with pytest.raises(FileError, match=r"not UTF-8 .*near '.*\?.*CSV UTF-8"):
        read_text(tmp_path / "a.csv", limit=100)


def test_missing_large_and_binary_files_are_refused(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\x81\x8d\xff" * 4)
    with pytest.raises(FileError, match=r"12 bytes; the limit .* 10"):
        read_text(tmp_path / "a.txt", limit=10)
    with pytest.raises(FileError, match="UTF-8"):
        read_text(tmp_path / "a.txt", limit=100)
    for path in (tmp_path / "absent.txt", tmp_path):
        with pytest.raises(FileError, match="Cannot read"):
            read_text(path, limit=10**6)
