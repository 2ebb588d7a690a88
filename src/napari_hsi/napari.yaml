name: napari-hsi
display_name: napari-hsi
categories: [IO, Annotation, Segmentation, Visualization]
contributions:
  commands:
    - id: napari-hsi.read
      title: Open a hyperspectral scan, table or map
      python_name: napari_hsi.gui.plugin.reader:get_reader
    - id: napari-hsi.write
      title: Save a cube or map
      python_name: napari_hsi.gui.plugin.writer:write_layer
    - id: napari-hsi.simulated_trays
      title: Simulated trays with labels
      python_name: napari_hsi.gui.plugin.samples:simulated_trays
    - id: napari-hsi.indian_pines
      title: Indian Pines
      python_name: napari_hsi.gui.plugin.samples:indian_pines
    - id: napari-hsi.workflow
      title: Workflow
      python_name: napari_hsi.gui.workflow:Workflow
  readers:
    - command: napari-hsi.read
      accepts_directories: true
      filename_patterns:
        ["*.hdr", "*.raw", "*.img", "*.dat", "*.bil", "*.bip", "*.bsq", "*.hyspex", "*.cue",
         "*.tif", "*.tiff", "*.btf", "*.nc", "*.nc4", "*.h5", "*.hdf5", "*.he5", "*.mat", "*.npy",
         "*.zarr", "*.csv", "*.csv.gz", "*.tsv", "*.txt", "*.dpt", "*.xlsx", "*.xlsm", "*.sli",
         "*.spec", "*napari-hsi-project.json"]
  writers:
    - command: napari-hsi.write
      display_name: Cube or image with its georeferencing
      layer_types: [image]
      filename_extensions: [.tif, .tiff, .hdr, .img, .nc, .zarr, .png]
    - command: napari-hsi.write
      display_name: Class map with names and georeferencing
      layer_types: [labels]
      filename_extensions: [.tif, .tiff, .hdr, .img, .nc, .zarr, .png]
  sample_data:
    - key: simulated_trays
      display_name: Trays of plants with labels (simulated)
      command: napari-hsi.simulated_trays
    - key: indian_pines
      display_name: Indian Pines with surveyed classes (real, AVIRIS)
      command: napari-hsi.indian_pines
  widgets:
    - command: napari-hsi.workflow
      display_name: Workflow
