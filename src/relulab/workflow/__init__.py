"""The glue between Snakemake, DVC and the studies: config, freshness and jobs."""
