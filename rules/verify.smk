rule verify:
    """Solve each problem to its global optimum and certify the trained networks."""
    input:
        lambda wildcards: plan.reads(wildcards.study, "verify"),
    output:
        touch(step_marker("{study}", "verify")),
    log:
        "logs/{study}/verify.log",
    wildcard_constraints:
        study=plan.studies_with("verify"),
    priority: 1
    conda:
        "../workflow/envs/relulab.yaml"
    threads: plan.solver_threads()
    resources:
        mem_mb=growing(4000),
        runtime=growing(120),
    params:
        job=JOB,
    shell:
        "{params.job} {wildcards.study}/verify --threads {threads} --log {log:q}"
