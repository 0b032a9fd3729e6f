"""The whole chain on a table of measurements."""

from relulab.studies.contract import Step, Study
from relulab.studies.table.settings import TableSettings

STUDY = Study(
    title="A table of measurements",
    summary=(
        "One network for all targets, solved as a convex problem and also trained by gradient steps, beside kernel "
        "and linear fits. Columns are standardised on the training rows, and the fits are compared on held-out rows."
    ),
    settings=TableSettings,
    steps={
        "data": Step("relulab.studies.table.data", settings=("data", "problem")),
        "train": Step("relulab.studies.common.train", settings=("train",), reads=("data",)),
        "verify": Step("relulab.studies.common.verify", settings=("verify",), reads=("data", "train")),
        "kernel": Step("relulab.studies.table.kernel", reads=("data", "train", "verify")),
        "claims": Step("relulab.studies.table.claims", reads=("data", "verify", "kernel")),
        "figures": Step("relulab.studies.table.figures", reads=("data", "train", "verify", "kernel")),
    },
)
