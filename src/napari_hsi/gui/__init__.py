"""The napari plugin. Only this package touches napari or Qt."""
