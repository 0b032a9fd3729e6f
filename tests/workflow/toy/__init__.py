"""A study that costs nothing to run. The tests copy it into a checkout, as an author would add one."""

from relulab.studies.toy.settings import ToySettings

from relulab.studies.contract import Step, Study

STUDY = Study(
    title="Toy",
    summary="Scales a number from a file.",
    settings=ToySettings,
    steps={
        "data": Step("relulab.studies.toy.data", settings=("data",)),
        "train": Step("relulab.studies.toy.train", settings=("train",), reads=("data",)),
        "figures": Step("relulab.studies.toy.figures", reads=("train",)),
    },
)
