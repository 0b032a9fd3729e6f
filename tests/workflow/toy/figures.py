STYLE = "plain"


def run(job):
    (job.out / "figure.txt").write_text(f"{STYLE} {(job.inputs['train'] / 'scaled.txt').read_text()}")
