from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"


# Snakemake would merge the default studies into a config given with --configfile.
if workflow.is_main_process and not workflow.overwrite_configfiles:

    configfile: readable("config.yaml")


plan = make_plan(workflow, config)


include: "rules/data.smk"
include: "rules/train.smk"
include: "rules/verify.smk"
include: "rules/kernel.smk"
include: "rules/claims.smk"
include: "rules/figures.smk"
include: "rules/report.smk"
include: "rules/paths.smk"


rule all:
    default_target: True
    input:
        plan.all_markers(),


for study in plan.config.studies:

    rule:
        name:
            study
        input:
            plan.study_markers(study),


# Last, because it adds to the targets above.
include: "rules/gallery.smk"
