site_name: glmkit
site_description: R's glm() for Python
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
extra_css: [style.css]
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Getting started: index.md
  - From R to Python: from-r.md
  - Formulas: formulas.md
  - Data: data.md
  - Reading and simulating data: reading.md
  - Tables and classical tests: tables.md
  - Where glmkit differs from R: differences.md
  - Logistic regression and plots: logistic.md
  - From a fit to a paper: effects.md
  - Data larger than memory: dask.md
  - Performance: performance.md
  - Limits: limits.md
  - Reference: reference.md
  - Architecture: architecture.md
  - Changelog: changelog.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            force_inspection: true  # so that defaults show as help() shows them
            docstring_section_style: list
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            members: false
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_labels: false
            separate_signature: true
            line_length: 80
