"""How fast one output of a many-task network becomes kernel ridge regression."""

from relulab.studies.contract import Step, Study
from relulab.studies.task_limit.settings import TaskLimitSettings

STUDY = Study(
    title="The limit of many tasks",
    summary=(
        "One smooth task shares a network with a growing number of coin-flip tasks. Certified optima show how fast "
        "its output approaches ridge regression with a kernel that never saw it. The paper gives no rate."
    ),
    paper=(
        'Nakhleh, Shenouda and Nowak, "A New Neural Kernel Regime: The Inductive Bias of Multi-Task Learning", '
        "NeurIPS 2024"
    ),
    settings=TaskLimitSettings,
    steps={
        "data": Step("relulab.studies.task_limit.data", settings=("data", "problem")),
        "verify": Step("relulab.studies.task_limit.verify", settings=("verify",), reads=("data",)),
        "kernel": Step("relulab.studies.task_limit.kernel", reads=("data", "verify")),
        "claims": Step("relulab.studies.task_limit.claims", reads=("verify", "kernel")),
        "figures": Step("relulab.studies.task_limit.figures", reads=("data", "kernel")),
    },
)
