site_name: napari-hsi
theme:
  name: material
  font: false  # so that the site asks no other server for anything
  features: [content.code.copy, navigation.sections, navigation.top, search.highlight, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      primary: teal
      accent: teal
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: teal
      accent: teal
extra_css: [style.css]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }
hooks: [docs/scripts/hooks.py]
watch: [src]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: ["docs/scripts/hooks.py:PublicNames"]
            docstring_style: numpy
            docstring_section_style: list
            members_order: source
            separate_signature: true
            show_bases: false
            show_labels: false
            show_attribute_values: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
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
      - calibration.md
      - fusion.md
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
      - API:
          - Overview: reference/api.md
          - reference/api/files.md
          - reference/api/cubes.md
          - reference/api/accessor.md
          - reference/api/training.md
          - reference/api/models.md
          - reference/api/estimators.md
          - reference/api/reports.md
          - reference/api/samples.md
          - reference/api/errors.md
      - reference/commands.md
      - reference/settings.md
  - Project:
      - benchmarks.md
      - architecture.md
      - contributing.md
