"""For benchmarks/accuracy/tumours.py: MSK-IMPACT's tumours with artefacts, on mixed panels and with wrong regions."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy.tumour_artefacts import TUMOURS, contaminants, tally
from benchmarks.accuracy.tumour_splits import tenth
from oncofactor.errors import InputError
from oncofactor.io.variants.mutations import read_mutations
from oncofactor.signatures.assay import correct_signatures
from oncofactor.signatures.tumours.model import builtin_model
from oncofactor.signatures.tumours.predict import predict_tumours
from oncofactor.signatures.tumours.targets import off_target

MAF, BED = TUMOURS / "panel/msk_impact_2017.maf.gz", TUMOURS / "panel/IMPACT410_GRCh37.bed.gz"
# The genes of the common hotspot panels.
HOTSPOTS = (
    "ABL1 AKT1 ALK APC ATM BRAF CDH1 CDKN2A CSF1R CTNNB1 EGFR ERBB2 ERBB4 EZH2 FBXW7 FGFR1 FGFR2 FGFR3 FLT3 GNA11 GNAQ "
    "GNAS HNF1A HRAS IDH1 IDH2 JAK2 JAK3 KDR KIT KRAS MET MLH1 MPL NOTCH1 NPM1 NRAS PDGFRA PIK3CA PTEN PTPN11 RB1 RET "
    "SMAD4 SMARCB1 SMO SRC STK11 TP53 VHL"
)
# False indels at homopolymers.
SLIPPAGE = pd.Series({"T>-": 0.7, "->A": 0.3})


def read_samples():
    return pd.read_csv(TUMOURS / "panel/msk_impact_2017_samples.tsv.gz", sep="\t", index_col=0)


def read_losses():
    """Whether each tumour with immunohistochemistry has lost MMR."""
    return read_samples()["mmr_ihc"].dropna().str.lower().str.startswith("def")


def mixed_panels():
    """Half of the patients keep only the hotspot genes, and each tumour is given its own panel or the widest."""
    samples, spans = read_samples(), builtin_model().panel_genes.loc[HOTSPOTS.split()]
    panels = samples["panel"].mask(np.array(tenth(samples["patient"])) < 5, "hotspots")
    wide = pd.read_csv(BED, sep="\t", names=["chromosome", "first", "last"], dtype={"chromosome": str})
    with tempfile.TemporaryDirectory() as folder:
        small = Path(folder) / "hotspots.bed"
        wide.merge(spans).query("last >= start and first <= end").to_csv(
            small, sep="\t", columns=list(wide), header=False, index=False
        )
        tables = read_mutations(MAF, regions=[small, BED, TUMOURS / "panel/IMPACT341_GRCh37.bed.gz"], panels=panels)
    tables["calls"].attrs.clear()  # The other genes were never read.
    for name, given in (("its own", tables["panels"]), ("the widest", tables["panels"].assign(panel=BED.name[:-7]))):
        table = predict_tumours(tables | {"panels": given}, assay="panel").predictions.join(samples["msisensor"])
        for cut, part in table.groupby(panels.reindex(table.index) == "hotspots"):
            yield {
                "regions": name,
                "genes": 50 if cut else "all",
                "MSIsensor from 10": tally(part[part["msisensor"] >= 10], "MMRd"),
                "under 3": tally(part[part["msisensor"] < 3], "MMRd"),
            }


def added_fractions(source, n, rng):
    """Damage is in few reads. An inherited variant is in half, but a third lie where the tumour has lost an allele."""
    if source == "unrepaired":
        return rng.uniform(0.03, 0.12, n)
    if source in ("SBS1", "slippage"):
        return rng.uniform(0.05, 0.4, n)
    return rng.normal(0.5, 0.03, n) + rng.choice([-1, 0, 1], n, p=[1 / 6, 2 / 3, 1 / 6]) * rng.uniform(0.05, 0.3, n)


def spoilt_panels():
    """The tumours with immunohistochemistry, and measured spectra added. Neither had a part in the model."""
    tables, rng = read_mutations(MAF, regions=BED), np.random.default_rng(0)
    lost = read_losses()
    calls = tables["calls"][tables["calls"]["sample"].isin(lost.index)].astype({"sample": str})
    names, spectra = calls["sample"].unique(), correct_signatures(contaminants(), "exome")
    for source, indels, numbers in (
        ("germline", 0.04, (0, 10, 30, 100, 700)),
        ("germline", 0.12, (700,)),
        ("SBS54", 0, (30, 300)),
        ("unrepaired", 0, (10, 30, 300)),
        ("SBS1", 0, (30,)),
        ("slippage", 0, (3, 6, 12, 40)),
    ):
        odds = SLIPPAGE if source == "slippage" else spectra.loc[source].groupby(lambda channel: channel[2:5]).sum()
        odds = pd.concat([odds, indels * pd.Series({"A>-": 0.25, "->T": 0.25, "AAG>-": 0.5})])
        for number in numbers:
            changes = odds.sample(number * len(names), replace=True, weights=odds, random_state=rng).index
            targets = tables["regions"].sample(len(changes), replace=True, random_state=rng)
            added = {
                "sample": np.repeat(names, number),
                "chromosome": targets["chrom"].to_numpy(),
                "position": rng.integers(targets["start"], targets["end"]) + 1,
                "ref": changes.str.split(">").str[0],
                "alt": changes.str.split(">").str[1],
                "kind": np.where(changes.str.contains("-"), "deletion", "substitution"),
                "gene": "",
                "vaf": added_fractions(source, len(changes), rng),
            }
            spoilt = pd.concat([calls[list(added)], pd.DataFrame(added)][: 1 + bool(number)], ignore_index=True)
            for known, given in (("known", spoilt), ("unknown", spoilt.drop(columns="vaf"))):
                table = predict_tumours(tables | {"calls": given}, assay="panel").predictions
                yield {
                    "added": f"{number} {source}, {indels:.0%} indels, allele fractions {known}",
                    "truly deficient": tally(table[lost[table.index]], "MMRd"),
                    "truly proficient": tally(table[~lost[table.index]], "MMRd"),
                    "flagged": f"{table['flags'].str.contains('germline|FFPE|indels').mean():.0%}",
                }
    flagged = predict_tumours(tables, assay="panel").predictions["flags"].str.contains("germline|FFPE|indels")
    yield {"added": f"nothing, in all {len(flagged):,}", "one": "", "other": "", "flagged": f"{flagged.mean():.1%}"}


def impure_panels():
    """The deficient tumours with immunohistochemistry as if less pure, at a depth of 600, and called from 5%."""
    tables, rng = read_mutations(MAF, regions=BED), np.random.default_rng(0)
    lost = read_losses()
    calls = tables["calls"][tables["calls"]["sample"].isin(lost.index[lost])].astype({"sample": str})
    relative = calls["vaf"] / calls.groupby("sample")["vaf"].transform("median")
    for median in (0.08, 0.05, 0.04, 0.03, 0.02):
        fractions = rng.binomial(600, relative * median) / 600
        table = predict_tumours(tables | {"calls": calls.assign(vaf=fractions)[fractions >= 0.05]}, assay="panel")
        yield {"median allele fraction": median, "those with a mutation left": tally(table.predictions, "MMRd")}


def wider_regions():
    """How often a cohort is refused with IMPACT410's regions. The other half of the patients set the rule."""
    tables, rng, samples = read_mutations(MAF, regions=BED), np.random.default_rng(0), read_samples()
    samples, calls = samples[np.array(tenth(samples["patient"])) % 2 == 1].drop_duplicates("patient"), tables["calls"]
    groups = {"any": [samples.index] * 100, "one": list(samples.groupby("oncotree").groups.values()) * 3}

    def refused(table, names):
        try:
            off_target(table, tables["regions"], pd.Series(tables["regions"]["panel"][0], names))
        except InputError:
            return True
        return False

    calls.attrs.clear()
    for kind, pools in groups.items():
        for genes, table in (("all", calls), (50, calls[calls["gene"].isin(HOTSPOTS.split())])):
            row = {"cancer type": kind, "genes": genes}
            for n in (10, 30, 50, 100):
                cohorts = [rng.choice(pool, n, replace=False) for pool in pools if len(pool) >= n]
                row[f"{n} tumours"] = f"{sum(refused(table, names) for names in cohorts)} of {len(cohorts)}"
            yield row
