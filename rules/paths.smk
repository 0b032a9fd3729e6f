# A result that is asked for by path. The steps behind it write it; these rules only wait for them.


rule result_file:
    input:
        lambda wildcards: plan.behind(wildcards.path),
    output:
        update("{path}"),
    wildcard_constraints:
        path=plan.file_pattern(),
    localrule: True


rule result_folder:
    input:
        lambda wildcards: plan.behind(wildcards.path),
    output:
        update(directory("{path}")),
    wildcard_constraints:
        path=plan.folder_pattern(),
    localrule: True


onsuccess:
    plan.drop_timestamps()
