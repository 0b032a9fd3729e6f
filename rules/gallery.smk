# The figures and their captions, for `snakemake --report`. Other runs leave this rule out of their graph.
from snakemake.logging import logger

from relulab.workflow.captions import Captions, asks_for_report, current_figures, is_worth_showing


# No study's name starts with an underscore.
rule _gallery:
    input:
        lambda wildcards: current_figures(wildcards.study, sys.argv),
        report(
            "results/{study}/figures",
            patterns=["{figure}.png"],
            caption="../workflow/report/figure.rst",
            category="{study}",
            labels={"figure": "{figure}"},
        ),
    output:
        touch(step_marker("{study}", "gallery")),
    localrule: True
    params:
        captions=lambda wildcards: Captions(wildcards.study),


if asks_for_report(sys.argv):
    logger.addFilter(is_worth_showing)
    for study in plan.config.studies.values():
        if "figures" in study.steps:
            for target in ("all", study.name):
                workflow.get_rule(target).set_input(str(step_marker(study.name, "gallery")))
