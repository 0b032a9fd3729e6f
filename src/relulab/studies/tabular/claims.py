"""The claims of tabular."""

from dataclasses import replace

import numpy as np

from relulab.studies.common.findings import Claim, save_claims
from relulab.studies.contract import Job
from relulab.studies.tabular.results import MODELS, RIVALS, Scores

_PUBLISHED_SETS, _PUBLISHED_AT_LEAST_AS_GOOD = 33, 26
# A share of fewer tables than this says little about the published one.
_FEWEST_TABLES = 10


def run(job: Job) -> None:
    save_claims(job.out, tabular_claims(Scores.load(job.inputs)))


def tabular_claims(scores: Scores) -> list[Claim]:
    claims = [_at_least_as_good(scores), *(_is_better(scores, rival) for rival in RIVALS)]
    gaps = scores.column("learned", "gap")
    certified = Claim(
        "certified",
        "Every learned kernel that is scored is the optimum for its gates.",
        "Each duality gap is within kernel.tol.",
        {"fits": gaps.size, "largest gap": gaps.max()},
        bool(scores.column("learned", "certified").all()),
    )
    return [*(claims if certified.holds else [replace(claim, holds=None) for claim in claims]), certified]


def _at_least_as_good(scores: Scores) -> Claim:
    lead = scores.lead("tangent")
    wins, ties, losses = scores.by_table(lead).counts()
    single = np.sum(lead >= 0, axis=0)
    return Claim(
        "at_least_as_good",
        "On most tables the learned kernel classifies at least as well as the tangent kernel.",
        f"Wins and ties in mean test accuracy make up at least the published share. It takes {_FEWEST_TABLES} tables "
        "to decide.",
        {
            "wins": wins,
            "ties": ties,
            "losses": losses,
            "fewest wins and ties on one split": int(single.min()),
            "most wins and ties on one split": int(single.max()),
        },
        None
        if len(lead) < _FEWEST_TABLES
        else (wins + ties) * _PUBLISHED_SETS >= _PUBLISHED_AT_LEAST_AS_GOOD * len(lead),
        published=f"{_PUBLISHED_AT_LEAST_AS_GOOD} of {_PUBLISHED_SETS} UCI sets, quoted at second hand",
    )


def _is_better(scores: Scores, rival: str) -> Claim:
    lead = scores.overall_lead(rival)
    mean, low, high = float(lead.mean), float(lead.mean - lead.reach), float(lead.mean + lead.reach)
    interval = {} if np.isnan(low) else {"interval from": low, "interval to": high}
    name = {"sampled": "equal weights on the same gates", "linear": MODELS["linear"]}.get(rival, f"the {MODELS[rival]}")
    return Claim(
        f"beats_{rival}",
        f"Over all tables, the learned kernel classifies better than {name}.",
        "The 95% t interval over tables for its lead in mean test accuracy lies above zero. It is undecided while "
        "the interval spans zero.",
        {"lead in percentage points": mean, **interval},
        True if low > 0 else False if high <= 0 else None,
    )
