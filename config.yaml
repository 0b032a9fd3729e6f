# Every study, by name. A name is also a Snakemake target and a folder under results/.
studies:
