import re


def jobs(output):
    """The jobs that say they ran. One may say so between a message of Snakemake's and its newline."""
    return set(re.findall(r"relulab: (\S+) took", output))
