rule data:
    """Make or read a study's problems."""
    input:
        lambda wildcards: plan.reads(wildcards.study, "data"),
    output:
        touch(step_marker("{study}", "data")),
    log:
        "logs/{study}/data.log",
    wildcard_constraints:
        study=plan.studies_with("data"),
    priority: 3
    conda:
        "../workflow/envs/relulab.yaml"
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        job=JOB,
    shell:
        "{params.job} {wildcards.study}/data --threads {threads} --log {log:q}"
