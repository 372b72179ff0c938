"""Choosing each module's candidates, gathering their evidence, and ranking them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from oncofactor.discover.evidence import ABSENT, AGAINST, FOR, KINDS, Finding, overall
from oncofactor.discover.sources import Source
from oncofactor.notes import logger, speaking_of

log = logger(__name__)

LARGEST_P = 0.05
NETWORK_COLUMNS = ["depth", "p", "q", "z", "p_overlap", "p_hub", "overlap", "targets"]


def choose_candidates(regulators: pd.DataFrame, count: int, requested: Sequence[str]) -> pd.DataFrame:
    """A row for each module and candidate, with the candidate's best test as a regulator, if it has one.

    Direct regulators and roots of causal networks have places of their own, since many roots can ride on one regulator.
    """
    tests = regulators.rename(columns={"query": "module", "regulator": "gene"})
    keys = ["module", "gene"]
    likely = tests[tests["p"] <= LARGEST_P].drop_duplicates(keys)
    direct, causal = likely[likely["depth"] == 1], likely[likely["depth"] > 1]
    chosen = pd.concat([direct.groupby("module").head(count), causal.groupby("module").head(count // 2)])[keys]
    asked = pd.MultiIndex.from_product([tests["module"].unique(), requested], names=keys).to_frame(index=False)
    chosen = pd.concat([chosen.assign(requested=False), asked.assign(requested=True)]).astype({"gene": object})
    best = tests[tests["gene"].isin(chosen["gene"])].drop_duplicates(keys)[keys + NETWORK_COLUMNS]
    table = chosen.drop_duplicates(keys).merge(best, on=keys, how="left")
    table = table.astype(dict.fromkeys(["depth", "overlap", "targets"], "Int64"))
    return table.sort_values(["module", "p", "gene"], ignore_index=True)


def gather_evidence(
    candidates: pd.DataFrame, sources: Sequence[Source], module_genes: Mapping[str, list[str]]
) -> pd.DataFrame:
    """A row for each candidate and source of its module's cancer type, and for each kind with no such source."""
    rows = []
    covered = {kind: np.zeros(len(candidates), dtype=bool) for kind in KINDS}
    for source in sources:
        applies = np.array([source.cancer_type in (None, *types) for types in candidates["types"]], dtype=bool)
        if source.cancer_type and not applies.any():
            log.warning("%s is not used: no module with candidates is of the type %r.", source.name, source.cancer_type)
        covered[source.kind] |= applies
        chosen = candidates[applies]
        with speaking_of(source.name):
            findings = zip(chosen["module"], chosen["gene"], list(source.examine(chosen, module_genes)), strict=True)
        rows += [(module, gene, source.kind, source.name, *finding) for module, gene, finding in findings]
    for kind in KINDS:
        is_supplied = any(source.kind == kind for source in sources)
        finding = Finding(ABSENT, "none of this module's cancer type" if is_supplied else "not supplied")
        rows += [(row.module, row.gene, kind, "", *finding) for row in candidates[~covered[kind]].itertuples()]
    return pd.DataFrame(rows, columns=["module", "gene", "kind", "source", *Finding._fields])


def rank_candidates(candidates: pd.DataFrame, evidence: pd.DataFrame) -> pd.DataFrame:
    """The candidates by `score`, the kinds of evidence for them less those against, and then by the network's p."""
    found = defaultdict(list)
    for row in evidence.itertuples():
        found[row.module, row.gene].append(row)
    rows = []
    for candidate in candidates.itertuples():
        findings = found[candidate.module, candidate.gene]
        verdicts = [overall([row.verdict for row in findings if row.kind == kind]) for kind in KINDS]
        texts = [
            " | ".join(f"{row.source}: {row.finding}" for row in findings if row.verdict == side)
            for side in (FOR, AGAINST)
        ]
        score = verdicts.count(FOR) - verdicts.count(AGAINST)
        rows.append((candidate.module, "; ".join(candidate.types[:3]), candidate.gene, score, *verdicts, *texts))
    table = pd.DataFrame(
        rows, columns=["module", "cancer_type", "gene", "score", *KINDS, "evidence_for", "evidence_against"]
    )
    table = table.join(candidates[["requested", "in_module", *NETWORK_COLUMNS]])
    table = table.sort_values(["module", "score", "p", "gene"], ascending=[True, False, True, True], ignore_index=True)
    table.insert(2, "rank", table.groupby("module").cumcount() + 1)
    return table
