"""The reader, writers and sample data that napari.yaml names."""
