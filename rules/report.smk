rule report:
    """Gather every study's claims, figures, certificates and settings in one page."""
    input:
        plan.step_markers(),
    output:
        touch(REPORT_MARKER),
    log:
        "logs/report.log",
    conda:
        "../workflow/envs/relulab.yaml"
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        job=JOB,
    shell:
        "{params.job} report --log {log:q}"
