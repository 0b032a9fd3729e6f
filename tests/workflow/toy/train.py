def run(job, train):
    (job.out / "scaled.txt").write_text("half-written")
    if train.rate > 100:
        raise ValueError("training diverged; lower the rate")
    (job.out / "scaled.txt").write_text(str(train.scale(float((job.inputs["data"] / "number.txt").read_text()))))
