rule train:
    """Train networks on each problem, all seeds as one ensemble."""
    input:
        lambda wildcards: plan.reads(wildcards.study, "train"),
    output:
        touch(step_marker("{study}", "train")),
    log:
        "logs/{study}/train.log",
    wildcard_constraints:
        study=plan.studies_with("train"),
    priority: 2
    conda:
        "../workflow/envs/relulab.yaml"
    threads: 1
    resources:
        mem_mb=4000,
        runtime=120,
    params:
        job=JOB,
    shell:
        "{params.job} {wildcards.study}/train --threads {threads} --log {log:q}"
