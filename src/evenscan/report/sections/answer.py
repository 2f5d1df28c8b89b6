"""The first screen: the answer in plain words, and whatever should shake the reader's trust."""

from collections.abc import Sequence

from markupsafe import Markup

from evenscan.report.outcome import Outcome, listing
from evenscan.report.page import render
from evenscan.report.sections import conversion, leakage

CHANCE = 0.5
CLEAR = "Yes, even among patients who are alike in the covariates."


def opening(outcomes: Sequence[Outcome]) -> Markup:
    first = outcomes[0]
    warnings = [] if first.problem else _doubts(first)
    for archive in dict.fromkeys(outcome.archive for outcome in outcomes):
        warnings += conversion.warnings(archive)
    if failed := [outcome.name for outcome in outcomes[1:] if outcome.problem]:
        warnings.append(f"Could not run: {listing(failed)}. The study’s section says why.")
    warnings += leakage.findings(outcomes)
    return render(
        "report/answer.html",
        verdict=(verdict := verdict_of(first)),
        clear=verdict == CLEAR,
        explanation=[first.problem] if first.problem else explanation(first),
        first=first,
        warnings=warnings,
    )


def title(first: Outcome) -> str:
    if first.problem:
        return "evenscan report"
    subject = "" if first.about_disease else f" ({first.target})"
    return f"Do the scans tell {first.contrast('from')}{subject}?"


def verdict_of(outcome: Outcome) -> str:
    if outcome.problem:
        return f"There is no answer: the experiment {outcome.name} could not run."
    headline = outcome.estimate()
    if outcome.experiment.leaky:
        return "These figures are leaky, and say nothing about new patients."
    if not headline.given:
        return "This test set cannot say: the adjusted AUROC is withheld."
    if not headline.low > CHANCE:
        signal = "disease signal" if outcome.about_disease else f"signal of {outcome.target}"
        return f"No {signal} was found."
    if not outcome.adjusted_for.names:
        return "Better than chance, but no covariate was adjusted for."
    if suspects := outcome.evaluation.suspects:
        return f"Better than chance, but that may be the work of {listing(suspects[:3], 'or')}."
    if outcome.evaluation.patterned:
        return "Better than chance, but that may be the work of a pattern in the covariates."
    return CLEAR


def explanation(outcome: Outcome) -> list[str]:
    """Return sentences on what the headline means, and how much the covariates explain."""
    adjusted, raw, alone = outcome.aurocs()
    if not adjusted.given:
        sentences = [f"The reason: {'; '.join(adjusted.cautions)}."]
        if raw.given:
            sentences.append("The raw AUROC is no substitute, since covariates may explain it all.")
        return sentences
    sentences = [
        f"The adjusted AUROC is {adjusted.number}, with a 95% interval of {adjusted.interval}."
    ]
    if adjusted.high < CHANCE:
        sentences.append(
            "That is worse than chance, which usually points to a fault in the labels."
        )
    elif adjusted.low <= CHANCE:
        sentences.append(
            "The interval covers 0.5, which is chance. A signal too weak for this network or for "
            "this many patients is not ruled out."
        )
    if not outcome.adjusted_for.names:
        return sentences
    if not raw.low > CHANCE:
        sentences.append("The raw AUROC shows no lead over chance for the covariates to explain.")
    elif raw.value - adjusted.value < 0.005:
        sentences.append(
            f"Adjusting does not lower the raw AUROC of {raw.number}, so the covariates explain "
            "none of it."
        )
    else:
        share = (raw.value - adjusted.value) / (raw.value - CHANCE)
        part = "all" if share > 0.995 else f"about {share:.0%}"
        sentences.append(
            f"The raw AUROC is {raw.number}: the covariates explain {part} of its lead over chance."
        )
    if alone.given:
        sentences.append(f"A separate model that sees only the covariates reaches {alone.number}.")
    return sentences


def _doubts(outcome: Outcome) -> list[str]:
    headline = outcome.estimate()
    doubts = []
    if outcome.experiment.leaky:
        doubts.append("The split is by sample, so the network was trained on its test patients.")
    if outcome.leftover:
        doubts.append(
            "The test patients are those whom matching left over, so every raw figure is open to "
            "confounding."
        )
    if headline.given:
        doubts += [f"The adjusted AUROC has a warning: {text}." for text in headline.cautions]
    if any("Not balanced" in note for note in outcome.balance_notes):
        doubts.append("The classes of a training set are not balanced. See Matching.")
    return doubts + outcome.adjusted_for.notes
