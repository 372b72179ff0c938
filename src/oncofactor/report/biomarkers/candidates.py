"""A view of each candidate gene of a study, with its evidence and its plots."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from oncofactor.biomarkers.enrichment.subnetworks import extract_subnetwork
from oncofactor.discover import sources
from oncofactor.discover.discovery import Discovery
from oncofactor.discover.evidence import ABSENT, AGAINST, FOR, INCONCLUSIVE, KINDS, MIXED
from oncofactor.report.biomarkers import sketches
from oncofactor.report.biomarkers.subnetworks import MOST_GENES, subnetwork_drawing
from oncofactor.report.biomarkers.terms import SURVIVAL
from oncofactor.report.drawing import Drawing
from oncofactor.report.illustrations import Draw
from oncofactor.report.page import Page
from oncofactor.report.terms import Term, Terms

SHOWN = ["gene", "module", "score", *KINDS]

_VERDICTS = {
    FOR: "It supports the gene.",
    AGAINST: "It speaks against the gene.",
    MIXED: "Data sets disagree.",
    INCONCLUSIVE: "It could go either way.",
    ABSENT: "There are no data on this gene for this module's cancer type.",
}
_QUESTIONS = {
    "network": "Are more of the gene's known targets in the module than chance would put there?",
    "correlation": "In patients, does the gene rise and fall with the module's genes?",
    "survival": "In patients, does survival differ with the gene's expression?",
    "dependency": "In CRISPR screens, do cell lines of this cancer type, and not all lines, need the gene?",
    "knockout": "In the study's own assay, are cells without the gene outgrown?",
}
TERMS: Terms = {
    **{kind: Term(kind.title(), question, _VERDICTS) for kind, question in _QUESTIONS.items()},
    "score": Term("Score", "The kinds of evidence for the gene, less those against. It is no probability."),
    "cancer_type": Term("Cancer type", "The types that the module's samples are rich in."),
    "evidence_for": Term("For", "The findings that support the gene."),
    "evidence_against": Term("Against", "The findings that speak against it."),
    "kind": Term("Kind", "The kind of evidence.", _QUESTIONS),
    "source": Term("Data set", "Where the finding comes from."),
    "finding": Term("Finding", "What the data set says. q is the false discovery rate."),
    "cohort": Term("Cohort", "The patients."),
    "own_type": Term("Own type", "Whether the module belongs to the cohort's cancer type."),
    "genes": Term("Genes measured", "How many of the module's genes the cohort has."),
    "agreement": Term("Agreement", "Correlation of the score with those genes' mean. Near 1, the module carries over."),
    "hazard_ratio": SURVIVAL["hazard_ratio"],
    "untested": Term("Untested because", "Why survival was not tested; empty if it was."),
}


def add_gene_views(page: Page, result: Discovery) -> None:
    """Each gene's verdicts in each module, its plots, and every finding."""
    candidates = result.candidates
    known = (candidates[list(KINDS)] != ABSENT).sum(axis=1)
    ranked = candidates.assign(weak=(candidates["network"] != FOR) & ~candidates["requested"], known=known)
    ranked = ranked.sort_values(["weak", "known", "score", "p"], ascending=[True, False, False, True])
    best = ranked.drop_duplicates("gene")
    found = ranked[["module", "gene"]].merge(result.evidence[result.evidence["verdict"] != ABSENT])
    # The links of a candidate that nothing supports are chance ones, and a picture would lend them weight.
    promising = candidates.loc[candidates["requested"] | (candidates[list(KINDS)] == FOR).any(axis=1), "gene"]
    views = page.views("gene", best["gene"], columns=["gene"]).text(_summaries(best))
    views.figures(figure for source in result.sources for figure in _plots(source, found))
    views.figures(
        (row.gene, f"network_{row.gene}", partial(_network, result, row.gene, row.module), _network_caption(row))
        for row in best[best["p"].notna() & best["gene"].isin(promising)].itertuples()
    )
    views.heading("Evidence").table(
        candidates, "gene", "Its verdicts in each module.", name="candidates", show=SHOWN, rows=5
    )
    terms = {"verdict": Term("Verdict", "What the finding means for the gene.", _VERDICTS)}
    show = ["module", "kind", "source", "verdict", "finding"]
    views.table(found, "gene", "Every finding.", name="findings", show=show, terms=terms)


def _summaries(best: pd.DataFrame) -> dict[str, str]:
    texts = {}
    for row in best.to_dict("records"):
        kind = f" ({row['cancer_type'].partition('; ')[0]})" if row["cancer_type"] else ""
        sides = {side: ", ".join(name for name in KINDS if row[name] == side) or "nothing" for side in (FOR, AGAINST)}
        why = "The study names it" if row["requested"] else "It is a possible regulator"
        texts[row["gene"]] = f"{why}. In {row['module']}{kind}, for it: {sides[FOR]}. Against it: {sides[AGAINST]}."
    return texts


def _network(result: Discovery, gene: str, module: str) -> Drawing:
    return subnetwork_drawing(extract_subnetwork(result.regulators, gene, module))


def _network_caption(row: Any) -> str:
    return f"The known links from {row.gene} to the genes of {row.module}; at most {MOST_GENES} genes are drawn."


def _plots(source: sources.Source, found: pd.DataFrame) -> Iterator[tuple[str, str, Draw, str]]:
    """A plot of each gene's first finding in one data set, or its first for it."""
    rows = found[(found["kind"] == source.kind) & (found["source"] == source.name)]
    rows = pd.concat([rows[rows["verdict"] == FOR], rows]).drop_duplicates("gene")
    for row in rows.itertuples():
        if (draw := _sketch(source, row.gene, row.module)) is not None:
            yield (
                row.gene,
                f"{source.kind}_{source.name}_{row.gene}",
                draw,
                f"For {row.module}: {row.finding}.",
            )


def _sketch(source: sources.Source, gene: str, module: str) -> Draw | None:
    title, result = f"{gene} in {source.name}", source.result
    if isinstance(source, sources.CorrelationSource):
        patients = source.module_means[module], source.values.loc[gene]
        return partial(sketches.scatter_sketch, *patients, title, f"The genes of {module}, in each patient", gene)
    if isinstance(source, sources.SurvivalSource):
        return partial(sketches.survival_sketch, result, gene, title)
    if isinstance(source, sources.DependencySource) and result.effects.shape[1]:
        return partial(sketches.dependency_sketch, result, gene, source.lineages.get((gene, module)), title)
    if isinstance(source, sources.KnockoutSource):
        return partial(sketches.competition_sketch, result, source.guides[gene]["guide"].unique().tolist(), title)
    return None
