"""The claims of Abels et al., each as a quantity that can be measured on every seed."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from bandits_jax.catalog import PAPER_LEARNERS
from bandits_jax.reproduce.study import CONFIGURATIONS, Size, Study
from bandits_jax.reproduce.verdicts import Claim

# The paper puts no number on "little" or "competes"; this is ours, in scaled reward.
LITTLE = 0.02


def main_claims(study: Study, model: str, sizes: list[Size]) -> Iterator[Claim]:
    def gather(variant: str, name: str = "scaled_reward") -> xr.DataArray:
        return _gather(study, model, variant, CONFIGURATIONS, sizes, name)

    plain, top, confident = map(gather, ("plain", "top_half", "confidence"))
    cmab, vote, exp4p = (plain.sel(learner=x, drop=True) for x in ("meta_cmab", "wmv", "exp4p"))
    followers = {"learner": ["meta_mab", "exp4p"]}
    alike, varied, split = ({"configuration": name} for name in CONFIGURATIONS)
    middle = {"delta": 0.5}

    yield Claim(
        "meta-CMAB's reward is V-shaped in Δ for homogeneous experts",
        "reward at Δ=0 and 1 − at Δ=½",
        cmab.sel(alike).sel(delta=[0, 1]) - cmab.sel(alike | middle, drop=True),
    )
    yield Claim("meta-CMAB beats meta-MAB and EXP4.P", "difference", cmab - plain.sel(followers))
    best = plain.sel(learner="best_expert")
    yield Claim("meta-CMAB often beats the best expert", "difference", cmab - best, mostly=True)
    yield Claim("meta-CMAB beats the vote", "difference", cmab - vote)
    correlations = []
    for size in sizes:
        results = study.results(model, "plain", "heterogeneous", size).sel(middle)
        weights = results.expert_weight.sel(learner="meta_cmab")
        correlations.append(xr.corr(weights, results.expert_reward, "expert"))
    yield Claim(
        "meta-CMAB's weights follow expert quality (heterogeneous, Δ=½)",
        "correlation",
        xr.concat(correlations, "size"),
    )
    curve = gather("plain", "scaled_reward_curve").sel(alike | middle | {"learner": "meta_cmab"})
    tenth = curve.sizes["step"] // 10
    early, late = curve.isel(step=slice(2 * tenth, 3 * tenth)), curve.isel(step=slice(-tenth, None))
    yield Claim(
        "meta-CMAB is near its final level after a fifth of the run (homogeneous, Δ=½)",
        "last tenth − third tenth",
        late.mean("step") - early.mean("step"),
        within=LITTLE,
    )
    adaptive = plain.sel(learner=PAPER_LEARNERS[1:]).sel(middle)
    yield Claim(
        "The adaptive learners gain from heterogeneous experts (Δ=½)",
        "heterogeneous − homogeneous",
        adaptive.sel(varied) - adaptive.sel(alike),
    )
    yield Claim(
        "meta-CMAB does about as well with polarized as with heterogeneous experts",
        "polarized − heterogeneous",
        cmab.sel(split) - cmab.sel(varied),
        within=LITTLE,
    )
    if len(sizes) == len(study.sizes):
        gain = cmab.isel(size=[2, 3]) - cmab.isel(size=[0, 1])
        yield Claim("More experts help meta-CMAB", "many experts − 4", gain)
    loss = plain - top
    yield Claim(
        "Dropping the worse half always hurts meta-CMAB",
        "all experts − best half",
        loss.sel(learner="meta_cmab"),
    )
    yield Claim(
        "Dropping the worse half helps meta-MAB and EXP4.P",
        "best half − all experts",
        -loss.sel(followers),
    )
    sided = loss.sel(alike | {"learner": "wmv"}).drop_sel(middle)
    yield Claim(
        "Dropping the worse half hurts the vote below Δ=½ and helps it above (homogeneous)",
        "change in the claimed direction",
        sided * np.sign(0.5 - sided.delta),
    )
    informed = confident.sel(learner="wmv", drop=True)
    yield Claim(
        "Accurate confidence lets the vote compete with meta-CMAB",
        "vote − meta-CMAB",
        informed.sel(confidence_noise=0) - cmab,
        above=-LITTLE,
    )
    yield Claim(
        "Noisy confidence destroys that",
        "vote at η=0 − at η=10",
        informed.sel(confidence_noise=0) - informed.sel(confidence_noise=10),
    )
    yield Claim(
        "EXP4.P learns faster than meta-MAB (heterogeneous, Δ=½)",
        "difference",
        (exp4p - plain.sel(learner="meta_mab")).sel(varied | middle),
    )
    yield Claim(
        "EXP4.P recovers as Δ nears 1 (homogeneous)",
        "reward at Δ=1 − at Δ=5/6",
        exp4p.sel(alike).isel(delta=-1) - exp4p.sel(alike).isel(delta=-3),
    )


def remarks(study: Study, model: str) -> Iterator[Claim]:
    """What the paper says changes little, tested at 4 arms and 4 experts."""

    def rewards(model: str, variant: str) -> xr.DataArray:
        found = _gather(study, model, variant, CONFIGURATIONS[:2], study.sizes[:1], "scaled_reward")
        return found.sel(learner=PAPER_LEARNERS)

    changes = [
        ("Probability advice", "probability − value", (model, "probability")),
        ("The disjoint form", "disjoint − shared", (model, "disjoint")),
    ]
    if model == "kernel_ucb":
        changes.append(("The training procedure", "ridge − UCB", ("kernel_ridge", "plain")))
    for subject, measure, other in changes:
        change = rewards(*other) - rewards(model, "plain")
        yield Claim(f"{subject} changes little", measure, change, within=LITTLE)


def _gather(
    study: Study,
    model: str,
    variant: str,
    configurations: tuple[str, ...],
    sizes: list[Size],
    name: str,
) -> xr.DataArray:
    rows = [
        xr.concat([study.results(model, variant, x, size)[name] for size in sizes], "size")
        for x in configurations
    ]
    return xr.concat(rows, "configuration").assign_coords(configuration=list(configurations))
