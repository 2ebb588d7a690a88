site_name: napari-hsi
theme: readthedocs
exclude_docs: scripts/
validation:
  anchors: warn
nav:
  - Start: index.md
  - Guides:
      - napari.md
      - projects.md
      - scripting.md
      - cuscuta.md
      - stem-rust.md
      - asparagus.md
  - Data:
      - formats.md
      - outputs.md
      - tables.md
      - samples.md
      - indices.md
      - masks.md
      - exploring.md
  - Models:
      - recipes.md
      - accuracy.md
      - validation.md
      - tuning.md
      - bands.md
      - checking.md
      - batches.md
  - Reference:
      - reference/api.md
      - reference/commands.md
      - reference/settings.md
  - Project:
      - benchmarks.md
      - architecture.md
      - contributing.md
