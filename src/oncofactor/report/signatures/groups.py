"""The report of `signatures groups`."""

from functools import partial

import numpy as np
import pandas as pd

from oncofactor.report.biomarkers.survival import add_left_out
from oncofactor.report.drawing import INK, Drawing, Plot
from oncofactor.report.figures import GREY, PALETTE, label
from oncofactor.report.page import Page
from oncofactor.report.terms import Term, Terms
from oncofactor.signatures.exposures.groups import GroupComparison

_LEADING = 6
_MOST_GROUPS = 30
_MOST_DOTS = 600
_MOST_DRAWN = 200
_WIDTH = 470


def groups_report(result: GroupComparison) -> Page:
    """The leading signatures in each group, every test, and a view of each signature.

    Parameters
    ----------
    result : GroupComparison

    Returns
    -------
    Page
    """
    table, found = result.table, result.findings()
    tested = list(table.dropna(subset="p")["signature"].unique())
    page = Page(f"Signatures by {result.by.name}", result.describe(), _terms(result))
    groups = {} if result.along_number else {"Groups": result.by.nunique()}
    page.facts({"Tumours": len(result.values), **groups, "Signatures tested": len(tested), "At FDR 5%": len(found)})
    leading = tested[: int(np.clip(len(found), 2, _LEADING)) if result.along_number or groups["Groups"] <= 8 else 2]
    page.figure("groups", partial(_panels, result, leading), f"The leading signatures. {_caption(result)}")
    page.text(
        "A difference is an association and not a cause: groups that differ in cancer type, treatment or sequencing "
        "differ in their signatures too, unless that is among the covariates."
        + " Shares add up to 1, so one signature's rise is the others' fall."
        * (result.measure == "share")
    )
    sizes = ["n"] if result.along_number else ["n", "mean", "mean_others"]
    show = ["signature", "group", *sizes, "effect", "p", "q"]
    page.section("All tests").table(
        table, "Strongest first. A test is empty where a signature or a group is too rare.", name="groups", show=show
    )
    views = page.views("signature", table["signature"], columns=["signature"])
    verdicts = dict.fromkeys(tested, "does not differ at FDR 5%") | found
    views.text({name: f"{name} {verdicts.get(name, 'could not be tested')}." for name in result.values})
    views.figures(
        (name, f"groups_{name}", partial(_panels, result, [name]), _caption(result)) for name in tested[:_MOST_DRAWN]
    )
    views.table(table, "signature", name="groups", show=show + ["present", "present_others"] * (len(sizes) > 1))
    return add_left_out(page, result.samples)


def _terms(result: GroupComparison) -> Terms:
    what = "share of a tumour's mutations" if result.measure == "share" else "number of mutations"
    contrast = (
        f"from the lowest {result.by.name} to the highest" if result.along_number else "from the others to the group"
    )
    return {
        "group": Term("Along" if result.along_number else "Group", "What the signature is tested against."),
        "n": Term("Tumours", "How many tumours there are" + " in the group" * (not result.along_number) + "."),
        "mean": Term("Mean in group", f"The signature's mean {what}."),
        "mean_others": Term("Mean in others", "The same in all the other tumours."),
        "present": Term("Present in group", "The part of the group that has any of the signature."),
        "present_others": Term("Present in others", "The same in all the other tumours."),
        "effect": Term("Effect", f"The change in mean {what} {contrast}, once any covariates are allowed for."),
    }


def _caption(result: GroupComparison) -> str:
    dots = "Each dot is a tumour" if len(result.by) <= _MOST_DOTS else "Dots are a sample of the tumours"
    raw = " The picture is not adjusted for the covariates; the tests are." * bool(result.covariates)
    if result.along_number:
        return f"{dots}, and the line joins the means of fifths of them.{raw}"
    most = f" Only the {_MOST_GROUPS} groups that differ most are drawn." * (result.by.nunique() > _MOST_GROUPS)
    colours = "Orange is higher than the rest at FDR 5%, blue is lower, and grey is neither."
    return f"{dots}; a box holds the middle half, with the median. {colours}{most}{raw}"


def _panels(result: GroupComparison, signatures: list[str]) -> Drawing:
    height = 260 if result.along_number else 85 + 30 * min(result.by.nunique(), _MOST_GROUPS)
    drawing = Drawing(_WIDTH * min(len(signatures), 2), height * -(-len(signatures) // 2))
    for position, name in enumerate(signatures):
        left, top = position % 2 * _WIDTH, position // 2 * height
        tests = result.table[result.table["signature"] == name]
        values, unit = result.values[name], "Share of mutations"
        if result.measure != "share":
            values, unit = (values + 1).transform("log10"), "Mutations, as log10(1 + number)"
        title = f"{label(name, 36)}  (FDR {tests['q'].min():.2g})"
        drawing.text(left + _WIDTH / 2 + 30, top + 18, title, "middle", size=12, bold=True)
        if result.along_number:
            _scatter(drawing, (left + 75, top + 30, _WIDTH - 105, height - 80), values, result.by, unit)
        else:
            box = left + 175, top + 28, _WIDTH - 195, height - 78
            _boxes(drawing, box, values, result.by, tests.head(_MOST_GROUPS).sort_values("group"), unit)
    return drawing


def _scatter(drawing: Drawing, box: tuple[int, int, int, int], values: pd.Series, by: pd.Series, unit: str) -> None:
    margin = 0.03 * (by.max() - by.min())
    plot = Plot(drawing, box, (by.min() - margin, by.max() + margin), (0, 1.03 * values.max()), label(by.name), unit)
    step = -(-len(by) // _MOST_DOTS)
    drawing.dots(plot.x(by.iloc[::step]), plot.y(values.iloc[::step]), GREY, 2.2, 0.6)
    fifths = np.ceil(5 * by.rank(pct=True))
    x, y = plot.x(by.groupby(fifths).mean()), plot.y(values.groupby(fifths).mean())
    drawing.line(x, y, PALETTE[1], 2)
    drawing.dots(x, y, PALETTE[1], 3.5)


def _boxes(
    drawing: Drawing, box: tuple[int, int, int, int], values: pd.Series, by: pd.Series, tests: pd.DataFrame, unit: str
) -> None:
    reach = values.max()
    plot = Plot(drawing, box, (-0.02 * reach, 1.02 * reach), (len(tests) - 0.5, -0.5), unit)
    rng, members, step = np.random.default_rng(0), by.groupby(by).indices, -(-len(by) // _MOST_DOTS)
    for row, test in enumerate(tests.to_dict("records")):
        own, y = values.to_numpy()[members[test["group"]]], float(plot.y(row))
        colour = PALETTE[int(test["correlation"] > 0)] if test["q"] < 0.05 else GREY
        shown = own[:: min(step, -(-len(own) // 20))]
        drawing.dots(plot.x(shown), y + rng.uniform(-9, 9, len(shown)), colour, 2, 0.55)
        low, median, high = plot.x(np.quantile(own, [0.25, 0.5, 0.75]))
        drawing.line([low, high, high, low, low], y + np.array([-11, -11, 11, 11, -11]), INK)
        drawing.line([median, median], [y - 11, y + 11], INK, 2.2)
        drawing.text(box[0] - 7, y + 4, f"{label(test['group'], 16)} ({len(own):,})", "end")
