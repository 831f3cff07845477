site_name: Stride
site_dir: build/site
strict: true
use_directory_urls: false
exclude_docs: "*.py\n__pycache__"
hooks: [docs/reference/generate.py]
validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}

theme: {name: readthedocs, highlightjs: false, navigation_depth: 2}

markdown_extensions:
  - tables
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}

nav:
  - index.md
  - Plan:
      - viewer.md
      - planning.md
      - files.md
      - robots.md
      - sequences.md
      - replanning.md
      - two_arms.md
      - objectives.md
      - cameras.md
      - bulk.md
  - Move an arm:
      - ros.md
      - rviz.md
      - executor.md
      - moveit.md
      - simulator.md
      - hardware.md
  - Learn:
      - tasks.md
      - skills.md
      - recordings.md
      - training.md
  - Reference:
      - reference/python.md
      - reference/commands.md
      - reference/interfaces.md
      - reference/parameters.md
      - reference/launch.md
  - About:
      - architecture.md
      - methods.md
      - figures.md
      - tested.md
      - development.md
