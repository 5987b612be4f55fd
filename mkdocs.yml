site_name: whist-env
site_description: Classic partnership Whist for reinforcement learning

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

nav:
  - Home: index.md
  - Tutorial: tutorial.ipynb
  - How to:
      - Write an agent: agents.md
      - Plan with sampled deals: planning.md
      - Train with your library: libraries.md
      - Train with our trainer: training.md
      - Use and share your own network: networks.md
      - Play from memory: memory.md
      - Use JAX: jax.md
      - Seat or train a language model: llm.md
      - Evaluate and publish: evaluation.md
      - Play against an agent: play.md
  - Reference:
      - The environment: environment.md
      - Adapters: adapters.md
      - Tensors and GPUs: accelerators.md
      - The scorecard: scorecard.md
      - Exploitability: exploitability.md
      - Game records: records.md
      - API: reference.md
  - Background:
      - Measured results: results.md
      - The shipped networks: champion.md
      - Search: search.md
      - The rule-based player: heuristic.md
      - Architecture: architecture.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocs-jupyter: {include: ["*.ipynb"], include_source: true, cache: false}
  - mkdocstrings:
      handlers:
        python:
          paths: [., training]
          options:
            preload_modules: [whist_training]
            heading_level: 3
            show_root_heading: true
            show_source: false
            merge_init_into_class: true
            separate_signature: true
            members_order: source
            # The second pattern hides methods that only the package itself calls.
            filters: ["!^_", "!^(from_record|kind_rows|read|report|state_of|trick_rows|trump_rotation)$"]
            docstring_options: {warn_missing_types: false, returns_multiple_items: false, returns_named_value: false}
