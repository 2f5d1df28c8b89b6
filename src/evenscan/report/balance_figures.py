"""The love plot, and the covariates' distributions before and after matching."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from evenscan.matching.evidence import LIMIT
from evenscan.matching.rows import Floats, Rows
from evenscan.report import privacy
from evenscan.report.figures import COLOURS, FAINT, GREY, as_svg, canvas, look, short

Stages = Mapping[str, Rows]  # "before" and "after"

MOST_LEVELS = 5  # drawn per covariate; the rest are pooled
MOST_STEPS = 50  # of a curve
LINE_HEIGHT = 0.2  # inches


@as_svg
def love_plot(worst: pd.DataFrame) -> Figure:
    """Draw each covariate's SMD and KS distance, from `Balance.worst`."""
    worst = worst.sort_values(("smd", "before"), ascending=False)
    figure = canvas(0.85 + LINE_HEIGHT * len(worst), left=2.2, top=0.35, bottom=0.5)
    lines = np.arange(len(worst))
    titles = {"smd": "Standardised mean difference (SMD)", "ks": "Kolmogorov-Smirnov (KS) distance"}
    for axes, (measure, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        before, after = worst[measure].to_numpy(float).T
        both = np.r_[before, after]
        edge = max(both[np.isfinite(both)].max(initial=0), 2 * LIMIT)
        before, after = np.minimum(before, edge), np.minimum(after, edge)
        axes.hlines(lines, before, after, color=FAINT, zorder=1)
        axes.axvline(LIMIT, color=GREY, linestyle="--", linewidth=0.8)
        axes.plot(before, lines, "o", color=COLOURS[4], markerfacecolor="white", label="Before")
        axes.plot(after, lines, "o", color=COLOURS[0], label="After")
        axes.set(xlim=(-0.03 * edge, 1.05 * edge), xlabel=title)
        _name_lines(axes, [short(name) if measure == "smd" else "" for name in worst.index])
    figure.legend(handles=figure.axes[0].lines[1:], loc="upper center", ncols=2)
    return figure


@as_svg
def distributions(stages: Stages, classes: Sequence[str]) -> Figure:
    """Draw each class's cumulative distribution of every continuous covariate."""
    names = list(stages["before"].continuous)
    across = min(len(names), 2)
    down = -(-len(names) // across)
    figure = canvas(0.35 + 1.6 * down + (across == 1), left=0.5, top=0.6, bottom=0.3)
    grid = figure.add_gridspec(down, across, hspace=0.55, wspace=0.2)
    for place, name in enumerate(names):
        panels = grid[place].subgridspec(1, 2, wspace=0.12)
        pair = [figure.add_subplot(panel) for panel in (panels[0], panels[1])]
        drawn = [
            _curves(axes, rows, name) for axes, rows in zip(pair, stages.values(), strict=True)
        ]
        points = np.concatenate(drawn)
        for axes, title in zip(pair, (f"{short(name, 20)}, before", "after"), strict=True):
            axes.set(title=title, ylim=(0, 1), yticks=[])
            axes.locator_params("x", nbins=8 // across - 1)
            if len(points) and points.min() < points.max():
                margin = np.ptp(points) / 25
                oldest = privacy.OLDEST_AGE if privacy.is_age(name) else np.inf
                axes.set_xlim(points.min() - margin, min(points.max() + margin, oldest))
            else:
                axes.set_xticks(points[:1])
        pair[0].set_yticks([0, 0.5, 1], ["0%", "50%", "100%"])
    _name_classes(figure, classes, marker="")
    return figure


@as_svg
def category_shares(stages: Stages, classes: Sequence[str]) -> Figure:
    """Draw the share of each class's rows in the commonest levels of each categorical covariate."""
    tables = [_shares(stages, name) for name in stages["before"].categorical]
    labels = [label for names, _ in tables for label in names]
    figure = canvas(1.0 + LINE_HEIGHT * len(labels), left=2.9, top=0.55, bottom=0.45, right=0.25)
    lines = np.arange(len(labels))
    borders = np.cumsum([len(names) for names, _ in tables])[:-1] - 0.5
    for axes, stage in zip(figure.subplots(1, 2), stages, strict=True):
        shares = 100 * np.concatenate([by_stage[stage] for _, by_stage in tables], axis=1)
        axes.hlines(borders, 0, 100, color=FAINT)
        for number, share in enumerate(shares):
            offset = 0.5 * (number / (len(classes) - 1) - 0.5)
            axes.plot(share, lines + offset, **look(number, linestyle="", markersize=4))
        for line in lines[np.isnan(shares).any(axis=0)]:
            axes.text(112, line, privacy.FEW, color=GREY, size=7, ha="right", va="center")
        axes.set(title=stage, xlim=(-3, 112), xticks=range(0, 101, 25), xlabel="% of the class")
        _name_lines(axes, labels if stage == "before" else [""] * len(labels))
    _name_classes(figure, classes, linestyle="")
    return figure


def _curves(axes: Axes, rows: Rows, name: str) -> Floats:
    """Draw a curve per class, and return the values drawn."""
    values, drawn = rows.continuous[name], []
    known = ~np.isnan(values)
    patients = privacy.patients_in(rows.labels[known], rows.people[known], len(rows.classes))
    steps = patients // privacy.FEWEST_PATIENTS
    common = steps[steps > 1].min(initial=MOST_STEPS)  # or equal classes would be drawn apart
    for number in range(len(rows.classes)):
        own = rows.labels == number
        points, shares = privacy.public_quantiles(name, values[own], rows.people[own], common)
        style = look(number, marker="") if len(points) > 3 else look(number)
        axes.plot(points, shares, **style)
        drawn.append(points)
    if not any(map(len, drawn)):
        axes.text(0.5, 0.5, "withheld", color=GREY, ha="center", transform=axes.transAxes)
    return np.concatenate(drawn)


def _shares(stages: Stages, name: str) -> tuple[list[str], dict[str, Floats]]:
    """Return the lines' labels, and each stage's shares by class and line, NaN where hidden."""
    before = stages["before"]
    levels = [*before.levels[name], "missing"]
    patients = privacy.patients_in(before.categorical[name], before.people, len(levels))
    names = privacy.public_names(name, levels, patients)
    commonest = np.argsort(-patients, kind="stable")
    shown = [level for level in commonest if names[level] != privacy.OTHER][:MOST_LEVELS]
    line_of = np.full(len(levels), len(shown))
    line_of[shown] = range(len(shown))
    titles = [names[level] for level in shown]
    if len(shown) < np.count_nonzero(patients):
        titles.append(privacy.OTHER)
    shares = {}
    for stage, rows in stages.items():
        lines, shape = line_of[rows.categorical[name]], (len(rows.classes), len(titles))
        cells = privacy.patients_in(
            rows.labels * shape[1] + lines, rows.people, shape[0] * shape[1]
        )
        counts = rows.tally(lines, len(titles))
        hidden = [privacy.hidden(by_line) for by_line in cells.reshape(shape)]
        shares[stage] = np.where(hidden, np.nan, counts / counts.sum(axis=1, keepdims=True).clip(1))
    return [f"{short(name, 24)}: {short(title, 18)}" for title in titles], shares


def _name_lines(axes: Axes, names: Sequence[str]) -> None:
    """Name the lines from the top down, as plain texts, which draw faster than ticks."""
    axes.set(ylim=(len(names) - 0.4, -0.6), yticks=[])
    for line, name in enumerate(names):
        if name:
            axes.text(
                -0.03, line, name, ha="right", va="center", transform=axes.get_yaxis_transform()
            )


def _name_classes(figure: Figure, classes: Sequence[str], **overrides: str) -> None:
    handles = [Line2D([], [], **look(number, **overrides)) for number in range(len(classes))]
    names = [short(name, max(100 // len(classes) - 6, 6)) for name in classes]
    figure.legend(handles, names, loc="upper center", ncols=len(classes))
