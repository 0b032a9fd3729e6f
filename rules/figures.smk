rule figures:
    """Draw a study's figures from its stored results."""
    input:
        lambda wildcards: plan.reads(wildcards.study, "figures"),
    output:
        touch(step_marker("{study}", "figures")),
    log:
        "logs/{study}/figures.log",
    wildcard_constraints:
        study=plan.studies_with("figures"),
    conda:
        "../workflow/envs/relulab.yaml"
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    params:
        job=JOB,
    shell:
        "{params.job} {wildcards.study}/figures --threads {threads} --log {log:q}"
