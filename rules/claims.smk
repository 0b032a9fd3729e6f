rule claims:
    """Measure each claim and give its verdict."""
    input:
        lambda wildcards: plan.reads(wildcards.study, "claims"),
    output:
        touch(step_marker("{study}", "claims")),
    log:
        "logs/{study}/claims.log",
    wildcard_constraints:
        study=plan.studies_with("claims"),
    conda:
        "../workflow/envs/relulab.yaml"
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    params:
        job=JOB,
    shell:
        "{params.job} {wildcards.study}/claims --threads {threads} --log {log:q}"
