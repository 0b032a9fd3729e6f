# Used only with --software-deployment-method conda. Pip runs in .snakemake/conda, two folders below the checkout.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r ../../requirements.lock
