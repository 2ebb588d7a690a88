"""Run the Indian Pines tutorial as the page gives it, and keep its pictures in docs/images."""

from pathlib import Path

from pictures import keep_figure, page_run

if __name__ == "__main__":
    with page_run("indian-pines.md"):
        for path in Path().glob("*.png"):
            keep_figure(path, f"pines-{path.stem}")
