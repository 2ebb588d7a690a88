import pytest
from support.committees import MEMBERS

import napari_hsi as hsi
from napari_hsi.recipes.committee import Committee, Member


def test_members_read_back_as_they_are_described():
    assert [Member.parse(text).describe() for text in MEMBERS] == list(MEMBERS)
    assert Member.parse(" SNV>Standard >PLS_DA( scale = false, )") == Member.parse(
        "snv > standard > pls-da(scale=False)"
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"members": []}, "1 to 100 members"),
        ({"members": ["lda"], "weights": [1, 2]}, "2 weights for 1"),
        ({"members": ["lda", "pls"]}, "all predict classes"),
        ({"members": ["snv > svm"]}, "not svm"),
        ({"members": ["svn > lda"]}, "Did you mean 'snv'"),
        ({"members": ["lda(shrinkage=0.1"]}, "cannot read"),
        ({"members": ["snv > " * 20 + "lda"]}, "at most 10 parts"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(hsi.HsiError, match=message):
        Committee(**settings)
