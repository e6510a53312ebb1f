site_name: jigo
site_description: "Bayesian inference: exact where an exact answer exists, fast where none does."
docs_dir: pages
site_dir: site
use_directory_urls: false

theme:
  font: false  # nothing is fetched from elsewhere
  features: [content.code.copy, navigation.footer, search.highlight]
markdown_extensions: [pymdownx.highlight, pymdownx.superfences, {toc: {permalink: true}}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../src]
          options:
            heading_level: 2
            show_root_heading: true
            show_root_full_path: false
            filters: ["!^_", "!^(first|upgraded|rows_to_judge|batch_figures|html|apply|panel|about|fit)$"]
            show_source: false
            show_bases: false
            inherited_members: false
            members_order: source
            separate_signature: true
            merge_init_into_class: true

nav:
  - Start: index.md
  - installing.md
  - Jobs:
      [analyses.md, experiments.md, forecasts.md, regression.md, from-brms.md, command-line.md, files.md, columns.md, plots.md]
  - gallery.md
  - Learn:
      - getting-started.md
      - theory.md
      - tutorials/conversion-rate.md
      - tutorials/experiment.md
      - tutorials/stock-level.md
      - tutorials/churn.md
      - tutorials/marketing-mix.md
      - tutorials/nightly-job.md
  - Write a model:
      [models.md, distributions.md, priors.md, processes.md, discrete-unknowns.md, recurrences.md, incomplete-data.md]
  - Use a posterior:
      [decisions.md, intervals.md, predictions.md, evidence.md, comparing.md, updating.md, saving.md, many-fits.md, arviz.md]
  - How it is solved: [exact-answers.md, checks.md, markov-chains.md, gibbs.md, calibration.md, reasoning.md]
  - Reference:
      [reference-analyses.md, reference-models.md, reference-distributions.md, reference-fits.md, reference-theory.md]
  - Work on jigo: [architecture.md, performance.md, posteriordb.md, changelog.md]
