# `dvc repro` drives the Snakemake rules. docs/workflow.md says how the two share the work.
vars:
  - config.yaml

stages:
  # Writes one digest per study, which changes only when something that the study uses has changed.
  keys:
    cmd: sh workflow/scripts/python.sh -m relulab.workflow.dvc_keys
    deps:
      - data
      - requirements.lock
      - src/relulab
    params:
      - config.yaml:
    outs:
      - .relulab/keys

  # Outputs persist, so that Snakemake reruns only the stale steps and a failure keeps the last good results.
  # That is safe because every file is checked against its step's provenance.json first.
  study:
    foreach: ${studies}
    do:
      cmd: sh workflow/scripts/python.sh -m snakemake --cores all ${key}
      deps:
        - .relulab/keys/${key}
      outs:
        - results/${key}:
            persist: true

  report:
    cmd: sh workflow/scripts/python.sh -m snakemake --cores all
    deps:
      - .relulab/keys/report
    outs:
      - results/provenance.json:
          persist: true
      - results/report.html:
          persist: true
