ruleorder: _merge > train


rule train:
    """Train a study's networks, or the share of them that falls to one of its `train.jobs` jobs."""
    input:
        lambda wildcards: plan.reads(wildcards.study, "train"),
    output:
        touch(step_marker("{study}", "{part}")),
    log:
        "logs/{study}/{part}.log",
    wildcard_constraints:
        study=plan.studies_with("train"),
        part=r"train(?:\.\d+)?",
    priority: 2
    conda:
        "../workflow/envs/relulab.yaml"
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(120),
        gpu=lambda wildcards: plan.gpus(wildcards.study),
    params:
        job=JOB,
    shell:
        "{params.job} {wildcards.study}/{wildcards.part} --threads {threads} --log {log:q}"


# No study's name starts with an underscore.
rule _merge:
    """Join the parts of a study that trains in several jobs."""
    input:
        lambda wildcards: plan.part_markers(wildcards.study),
    output:
        touch(step_marker("{study}", "train")),
    log:
        "logs/{study}/train.log",
    wildcard_constraints:
        study=plan.spread_studies(),
    priority: 2
    localrule: True
    conda:
        "../workflow/envs/relulab.yaml"
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        job=JOB,
    shell:
        "{params.job} {wildcards.study}/train --log {log:q}"
