rule kernel:
    """Fit the kernels that are compared with the networks."""
    input:
        lambda wildcards: plan.reads(wildcards.study, "kernel"),
    output:
        touch(step_marker("{study}", "kernel")),
    log:
        "logs/{study}/kernel.log",
    wildcard_constraints:
        study=plan.studies_with("kernel"),
    priority: 1
    conda:
        "../workflow/envs/relulab.yaml"
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(120),
    params:
        job=JOB,
    shell:
        "{params.job} {wildcards.study}/kernel --threads {threads} --log {log:q}"
