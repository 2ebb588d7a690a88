"""Results show themselves in Jupyter."""

from importlib import import_module


class ShownInNotebooks:
    """Gives a result its HTML summary. The code that draws it lies in ``qa``, and loads on use."""

    def _repr_html_(self) -> str:
        return import_module("napari_hsi.qa.notebook").html_of(self)
