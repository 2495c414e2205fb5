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
  - Start:
      - Getting started: index.md
      - From R to Python: from-r.md
      - Porting a lesson: porting.md
      - From statsmodels: from-statsmodels.md
  - Prepare the data:
      - Data: data.md
      - Reading and simulating data: reading.md
      - Tables and classical tests: tables.md
      - Everyday R: basics.md
      - Base graphics: graphics.md
      - Data larger than memory: dask.md
  - Fit a model:
      - Formulas: formulas.md
      - Logistic regression and plots: logistic.md
      - Several categories: categorical.md
      - Counts with many zeros: zeros.md
      - Proportions: proportions.md
      - Smooth terms: gam.md
      - Mixed models: mixed.md
      - Random effects with extra zeros: glmmTMB.md
      - Clustered and matched data: clustered.md
  - Report and keep it:
      - From a fit to a paper: effects.md
      - Keeping a model, and scoring: saving.md
  - Judge it:
      - Where glmkit differs from R: differences.md
      - The evidence: evidence.md
      - Performance: performance.md
      - Limits: limits.md
  - Look up:
      - Reference: reference.md
      - The model file: model-file.md
      - Changelog: changelog.md
      - Architecture: architecture.md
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
