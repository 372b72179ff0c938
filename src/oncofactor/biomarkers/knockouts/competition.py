"""The competition assay: how fast the cells that carry a guide are outgrown, against a non-targeting guide."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from oncofactor.arrays import Floats
from oncofactor.errors import InputError, examples, option
from oncofactor.notes import logger, noted
from oncofactor.results import Result
from oncofactor.stats.fdr import fdr
from oncofactor.tables.categories import to_categories
from oncofactor.tables.columns import column_key, listed, require_column, text_column
from oncofactor.tables.numbers import as_numbers

log = logger(__name__)


SOURCE = "The competition assay"

# In order of preference, as a word of the guide's name.
_CONTROLS = [
    re.compile(rf"(?:^|[\W_])(?:sg|sh|g)?(?:{words})\d*(?:$|[\W_])", re.IGNORECASE)
    for words in (r"ntc?|non[\W_]?target(?:ing)?", "control|ctrl|scr|scrambled?|neg|negative", "aavs1|rosa26|lacz|luc")
]
_GUIDE_PREFIX = re.compile(r"^(?:sgRNA[\W_]|sg(?!RNA\d*$)[\W_]?|sh(?=[A-Z]))(?=[A-Za-z])")
_GUIDE_SUFFIX = re.compile(r"[\W_]+(?:sg|sgRNA|gRNA|guide|g|KO)[\W_]?\d*$|[ _#.]+\d+$", re.IGNORECASE)


@dataclass(frozen=True, repr=False, eq=False)
class CompetitionResult(Result, report="competition_report"):
    """The result of `analyse_competition`.

    Attributes
    ----------
    table : DataFrame
        A row for each cell line and guide, with its effect, interval and call.
    time_course : DataFrame
        The measurements, with `relative`, their share over that of the first day and the control.
    """

    table: pd.DataFrame
    time_course: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"knockout": self.table, "time_course": self.time_course}

    def headline(self) -> dict[str, Any]:
        return {
            "n_cell_lines": int(self.table["cell_line"].nunique()),
            "n_tests": len(self.table),
            "n_depleted": int((self.table["call"] == "depleted").sum()),
            "n_enriched": int((self.table["call"] == "enriched").sum()),
        }

    def describe(self) -> str:
        figures = self.headline()
        untested = int((self.table["call"] == "untested").sum())
        lines = [
            f"Of {figures['n_tests']:,} pairs of guide and cell line, {figures['n_depleted']:,} are depleted and "
            f"{figures['n_enriched']:,} enriched against the control at FDR 5%."
            + f" {untested:,} lack the replicates for a call."
            * bool(untested)
        ]
        for row in self.table.dropna(subset="effect").sort_values("effect").head(4).itertuples():
            interval = f" (95% interval {row.effect_low:.3f} to {row.effect_high:.3f})" if pd.notna(row.p) else ""
            lines.append(f"{row.guide} in {row.cell_line}: {row.effect:.3f} log odds a day{interval}")
        return "\n".join(lines)


@noted
def analyse_competition(assay: pd.DataFrame, *, control: str | Iterable[str] | None = None) -> CompetitionResult:
    """Estimate each guide's fitness effect: the slope of its log odds over the days, less the control's.

    Parameters
    ----------
    assay : DataFrame
        `cell_line`, `guide`, `day` and `fraction` (0 to 1, or percent), and optionally `replicate` and `gene`.
    control : list of str, optional
        The control guides; by default those with names such as ``NT`` or ``sgCtrl``.

    Returns
    -------
    CompetitionResult
        An interval and a call need two cultures of the guide or of the controls.
    """
    course = _tidy(assay)
    course["control"] = course["guide"].isin(_controls(course["guide"].unique().tolist(), control))
    course["fraction"], course["log_odds"] = _log_odds(course)
    rows, lines = [], []
    for _, line in course.groupby("cell_line", sort=False):
        found, relative = _analyse_line(line)
        rows += found
        lines.append(relative)
    if not rows:
        raise InputError(
            f"{SOURCE} has only control guides. Add the guides to test, or name the control with {option('--control')}."
        )
    table = pd.DataFrame(rows)
    table.insert(table.columns.get_loc("p") + 1, "q", fdr(table["p"]))
    calls = [table["p"].isna(), table["q"] >= 0.05, table["effect"] < 0]
    table["call"] = np.select(calls, ["untested", "no clear effect", "depleted"], "enriched")
    if table["p"].isna().any():
        untested = examples(table["guide"][table["p"].isna()].unique())
        log.warning(
            "No interval or call for %s. Single cultures drift apart by chance, so that takes replicate cultures or "
            "several control guides, each measured on two days.",
            untested,
        )
    course["relative"] = pd.concat(lines)
    return CompetitionResult(table, course.drop(columns="log_odds"))


def _tidy(assay: pd.DataFrame) -> pd.DataFrame:
    """One row for each culture and day, in order."""
    given = {column_key(name) for name in assay.columns}
    assay = assay.set_axis(pd.RangeIndex(1, len(assay) + 1))
    labels = ["cell_line", "guide", *(name for name in ("gene", "replicate") if name in given)]
    course = pd.DataFrame({name: to_categories(assay, require_column(assay, name)).fillna("") for name in labels})
    for name, unit in (("day", r"(?i)^d(?:ay)?[ _]?(?=\d)"), ("fraction", r"\s*%$")):
        course[name] = as_numbers(text_column(assay, name).str.replace(unit, "", regex=True))
    if unmeasured := int(course["fraction"].isna().sum()):
        log.info("Left out %d rows with no fraction.", unmeasured)
    course = course.dropna(subset="fraction")
    if course.empty:
        raise InputError(f"{SOURCE} has no measurements.")
    if len(blank := course.index[(course["cell_line"] == "") | (course["guide"] == "") | course["day"].isna()]):
        raise InputError(f"{SOURCE} lacks the cell line, guide or day in row {blank[0]} below the header. Fill it in.")
    if "gene" not in course:
        course["gene"] = course["guide"].map(_targets(course["guide"].unique().tolist()))
    if "replicate" not in course:
        course["replicate"] = "1"
    keys = ["cell_line", "guide", "replicate", "day"]
    if course.duplicated(keys).any():
        log.warning(
            "Rows of the same culture and day are averaged. If they are separate cultures, number them in `replicate`."
        )
    return course.groupby(keys, as_index=False).agg(gene=("gene", "first"), fraction=("fraction", "mean"))


def _targets(guides: list[str]) -> dict[str, str]:
    """The gene in each guide's name. A final ``-1`` is a guide's number only where other guides share the rest."""
    stems = {guide: _GUIDE_PREFIX.sub("", _GUIDE_SUFFIX.sub("", guide)) for guide in guides}
    numbered = {guide: re.sub(r"-\d+$", "", stem) for guide, stem in stems.items() if not _GUIDE_SUFFIX.search(guide)}
    shared = Counter(numbered.values())
    return stems | {guide: stem for guide, stem in numbered.items() if shared[stem] > 1}


def _controls(guides: list[str], control: str | Iterable[str] | None) -> list[str]:
    if control is not None:
        named = listed(control)
        if unknown := [guide for guide in named if guide not in guides]:
            raise InputError(
                f"{SOURCE} has no guide {examples(unknown)}. Choose the control from {examples(guides, 12)}."
            )
        return named
    for pattern in _CONTROLS:
        if found := [guide for guide in guides if pattern.search(guide) and "pos" not in guide.lower()]:
            log.info("The control is %s.", examples(found))
            return found
    raise InputError(
        f"None of the guides {examples(guides, 12)} is named like a control. Name it with {option('--control')}."
    )


def _log_odds(course: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The fractions from 0 to 1, and their log odds."""
    fraction = course["fraction"]
    starts = course.groupby(["cell_line", "guide", "replicate"])["fraction"].first()
    normalised = starts.nunique() == 1 and starts.iloc[0] in (1, 100)
    percent = starts.iloc[0] == 100 if normalised else starts.median() > 1
    largest = fraction.groupby(course["cell_line"]).max()
    if percent and len(shares := largest.index[largest <= 1]):
        raise InputError(
            f"The fractions of {examples(shares)} are all within 0 to 1, and the others look like percentages. "
            "Give shares from 0 to 1 throughout."
        )
    if len(wrong := course[(fraction < 0) | (fraction > (np.inf if normalised else 100 if percent else 1))]):
        row = wrong.iloc[0]
        raise InputError(
            f"The fraction of {row['guide']!r} in {row['cell_line']!r} on day {row['day']:g} is {row['fraction']:g}. "
            "Give shares from 0 to 1 throughout, or percentages throughout."
        )
    if percent:
        log.info("The fractions are read as percentages.")
        fraction = fraction / 100
    margins = fraction if normalised else np.minimum(fraction, 1 - fraction)
    least = min(margins[margins > 0].min() / 2, 0.01) if (margins > 0).any() else 0.01
    if (margins == 0).any():
        log.info("Fractions of exactly 0 or 1 are moved in by %.2g, so those effects may be understated.", least)
    if normalised:
        log.warning("The fractions are relative to the first day already, so their logarithm stands in for log odds.")
        return fraction, np.log(fraction.clip(lower=least))
    return fraction, special.logit(fraction.clip(least, 1 - least))


def _analyse_line(line: pd.DataFrame) -> tuple[list[dict[str, Any]], pd.Series]:
    """The row of each guide in one cell line, and each measurement relative to its first day and to the control."""
    name = line["cell_line"].iloc[0]
    if not line["control"].any():
        raise InputError(
            f"Cell line {name!r} has no control guide. Add its rows, or name it with {option('--control')}."
        )
    days, column = np.unique(line["day"].to_numpy(), return_inverse=True)
    culture = line.groupby(["guide", "replicate"], sort=False).ngroup().to_numpy()
    cultures = line.iloc[np.unique(culture, return_index=True)[1]]
    log_odds, shares = np.full((2, len(cultures), len(days)), np.nan)
    log_odds[culture, column], shares[culture, column] = line["log_odds"], line["fraction"]
    is_control, guides = cultures["control"].to_numpy(), cultures["guide"].to_numpy()
    relative = _relative(shares, is_control)
    rows = []
    for guide, gene in dict(zip(guides[~is_control], cultures["gene"][~is_control], strict=True)).items():
        own = guides == guide
        shared = ~np.isnan(log_odds[own]).all(axis=0) & ~np.isnan(log_odds[is_control]).all(axis=0)
        final = _column_means(relative[own][:, shared])
        rows.append(
            {"cell_line": name, "guide": guide, "gene": gene}
            | _effect(days[shared], log_odds[own][:, shared], log_odds[is_control][:, shared])
            | {"n_replicates": int(own.sum()), "n_days": int(shared.sum())}
            | {"relative_final": final[-1] if len(final) else np.nan}
        )
    return rows, pd.Series(relative[culture, column], index=line.index)


def _column_means(values: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)


def _relative(shares: Floats, is_control: NDArray[np.bool_]) -> Floats:
    """`shares` (cultures, days) over the control's, and over the same ratio on the culture's first day."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = shares / _column_means(shares[is_control])
        ratios /= np.take_along_axis(ratios, np.isfinite(ratios).argmax(axis=1)[:, None], axis=1)
    return np.where(np.isfinite(ratios), ratios, np.nan)


def _slopes(days: Floats, cultures: Floats) -> tuple[Floats, float]:
    """The slope of each culture measured on two days or more, and a slope's variance from the scatter about them."""
    cultures = cultures[(~np.isnan(cultures)).sum(axis=1) > 1]
    times = np.where(np.isnan(cultures), np.nan, days)
    times -= _column_means(times.T)[:, None]
    spreads = np.nansum(times**2, axis=1)
    slopes = np.nansum(times * cultures, axis=1) / spreads
    residuals = cultures - _column_means(cultures.T)[:, None] - slopes[:, None] * times
    freedom = np.count_nonzero(~np.isnan(cultures)) - 2 * len(cultures)
    return slopes, float(np.nansum(residuals**2) / freedom * (1 / spreads).mean()) if freedom else 0.0


def _effect(days: Floats, guide: Floats, control: Floats) -> dict[str, Any]:
    """The difference of the cultures' mean slopes, with the widest interval that any estimate of its error gives."""
    (ours, our_noise), (theirs, their_noise) = (_slopes(days, cultures) for cultures in (guide, control))
    effect = ours.mean() - theirs.mean() if len(ours) and len(theirs) else np.nan
    errors = [] if np.isnan(effect) else _errors(ours, theirs, our_noise - their_noise)
    spread = max((special.stdtrit(freedom, 0.975) * error for error, freedom in errors), default=np.nan)
    p = max((2 * special.stdtr(freedom, -abs(effect) / max(error, 1e-12)) for error, freedom in errors), default=np.nan)
    interval = {"effect_low": effect - spread, "effect_high": effect + spread}
    return {"effect": effect, **interval, "p": p, "error_from": "replicates" if errors else "none"}


def _errors(ours: Floats, theirs: Floats, extra_noise: float) -> list[tuple[float, float]]:
    """Student's standard error and degrees of freedom, and Welch's, since a dwindling guide is measured less well.

    A lone culture is taken to vary as the other side's do, plus however much noisier its own measurements are.
    """
    sizes = np.array([len(ours), len(theirs)])
    if not (freedom := sizes.sum() - 2):
        return []
    squares = np.array([ours.var(), theirs.var()]) * sizes
    pooled = squares.sum() / freedom * (1 / sizes).sum()
    if sizes.min() == 1:
        return [(np.sqrt(pooled + max(extra_noise if len(ours) == 1 else -extra_noise, 0)), freedom)]
    parts = np.maximum(squares / (sizes - 1) / sizes, 1e-30)
    return [(np.sqrt(pooled), freedom), (np.sqrt(parts.sum()), parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum())]
