"""Draws the picture of docs/traits.md, by running that page.

python docs/scripts/traits_picture.py
"""

from pictures import IMAGES, page_run

if __name__ == "__main__":
    with page_run("traits.md") as made:
        made["figure"].savefig(IMAGES / "traits-course.png", dpi=110)
