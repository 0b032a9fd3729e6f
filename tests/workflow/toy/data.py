from pathlib import Path


def run(job, data):
    (job.out / "number.txt").write_text(Path(data.source).read_text())
