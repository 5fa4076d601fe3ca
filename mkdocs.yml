site_name: rulenet
site_description: Learning classifier systems in Python
theme:
  name: readthedocs
  highlightjs: false # It would be fetched from another site.
  navigation_depth: 2
extra_css: [site.css]
exclude_docs: "*.py"
use_directory_urls: false

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/parameters.py]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_labels: false
            show_docstring_classes: false
            docstring_section_style: list
            merge_init_into_class: true
            members_order: source
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
            filters: # What only the library itself calls.
              - "!^_"
              - "!^(to_contents|from_contents|from_learner|subclass_named|flat_rules|for_tasks|has_learned)$"
              - "!^(make_recipe|reads_numbers|resolve|engine_|mirrored|curve)$"
              - "!^(timelines|fit_timelines|introduction|source_|blocks|cells|combined)$"
              - "!^(lesson|exam|walk|examples|facts|score|seen_through|at|spaces|play|mean_return|warn_of_cuts)$"
              - "!^(class_shares|part|answers|niches)$"

nav:
  - index.md
  - Guides:
      - guides/study.md
      - guides/table.md
      - guides/controller.md
  - Reference:
      - api.md
      - commands.md
      - limits.md
      - export.md
      - format.md
  - Classifier systems:
      - learners.md
      - tasks.md
      - environments.md
      - xcs.md
      - networks.md
      - ycs.md
      - connectionist.md
      - acs.md
      - studies.md
      - extending.md
  - Tables, series and policies:
      - tables.md
      - files.md
      - classifier.md
      - forecasts.md
      - policies.md
  - Evidence:
      - results.md
      - papers.md
  - For maintainers:
      - architecture.md
