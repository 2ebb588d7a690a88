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
  - Tutorials:
      - A class map in the window: napari.md
      - A calibration and a chemical map: values.md
      - Traits over a time course: traits.md
      - Real data in Python: indian-pines.md
  - Getting data in:
      - Camera files: formats.md
      - Reflectance: calibration.md
      - Tables and lab sheets: tables.md
      - Labels and plots: labels.md
      - Two cameras: fusion.md
  - Looking at scans:
      - A wrong mask: masks.md
      - Seeds and fruit: objects.md
      - Spectral indices: indices.md
      - Exploring: exploring.md
  - Building and using models:
      - Which score to report: validation.md
      - A better model: tuning.md
      - Which bands matter: bands.md
      - Checking and sharing: checking.md
      - A new season: new-season.md
      - Folders and clusters: batches.md
      - Python: scripting.md
  - The papers:
      - Cuscuta: cuscuta.md
      - Stem rust: stem-rust.md
      - Asparagus: asparagus.md
  - Background:
      - recipes.md
      - accuracy.md
      - projects.md
      - outputs.md
      - samples.md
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
      - reference/indices.md
      - reference/spaces.md
  - Project:
      - benchmarks.md
      - architecture.md
      - contributing.md
