"""The ways in which benchmarks/accuracy/tumours.py keeps a tumour out of the model that scores it."""

import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from oncofactor.io.models import load_model, save_model
from oncofactor.signatures.channels import ID83, SBS96
from oncofactor.signatures.tumours.predict import predict_tumours
from oncofactor.signatures.tumours.structure_weights import learn_structure
from oncofactor.signatures.tumours.training import build_tumour_model

FOLDS = (
    ("ColoRect", "Prost", "Eso", "Biliary", "Adrenal"),
    ("Uterus", "CNS", "Skin", "Bone", "Stomach", "Cervix"),
    ("Breast", "Lung", "SoftTissue", "Testis"),
    ("Ovary", "Liver", "Kidney", "Myeloid", "Thy", "Bladder"),
    ("Panc", "Lymph", "Head", "Thymus", "Eye"),
)
WHOLE_COHORTS = ("gastric", "colorectal")


def in_third(names):
    """The third of donors that guided no choice."""
    return np.array([zlib.crc32(name.encode()) % 3 == 0 for name in names])


def tenth(names):
    return [zlib.crc32(name.encode()) % 10 for name in names]


def is_set_aside(samples):
    return samples["source"].isin(WHOLE_COHORTS) | in_third(samples["donor"])


def kept_model(folder, name, cohort, hold_out=()):
    path = folder and Path(folder) / f"{name}.npz"
    if path and path.exists():
        return load_model(path)
    model = build_tumour_model(cohort, hold_out=hold_out).model
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        save_model(model, path)
    return model


class Split:
    """Tumours to test, and for each the number of its model."""

    def __init__(self, cohort, models, numbers):
        self.cohort, self.samples, self.models, self.numbers = cohort, cohort.samples, models, numbers

    @classmethod
    def set_aside(cls, cohort, folder):
        aside = is_set_aside(cohort.samples)
        return cls(cohort.take(aside), [kept_model(folder, "set-aside", cohort.take(~aside))], aside[aside] * 0)

    @classmethod
    def by_tissue(cls, cohort, folder):
        numbers = cohort.samples["tissue"].map({name: fold for fold, names in enumerate(FOLDS) for name in names})
        assert numbers.notna().all()
        return cls(cohort, [kept_model(folder, f"fold-{i}", cohort, names) for i, names in enumerate(FOLDS)], numbers)

    def cross_fitted(self, tissue):
        """From a split by tissue, one in which copy number is learnt from nine tenths of the tissue's donors too."""
        cohort = self.cohort.with_structure()
        own = cohort.samples["tissue"] == tissue
        model, numbers = self.models[self.numbers[own.idxmax()]], pd.Series(tenth(cohort.samples["donor"]), own.index)
        rng = np.random.default_rng(0)
        others = (cohort.take(~own | (numbers != number)).for_training() for number in range(10))
        models = [replace(model, structure_weights=learn_structure(rest, model, rng)) for rest in others]
        return Split(cohort.take(own), models, numbers[own])

    def tables(self, chosen, *, indels=False):
        """The catalogues of the chosen tumours that have substitutions."""
        counts = self.cohort.counts[chosen & self.cohort.counts.any(axis=1)]
        return {"SBS96": counts} | ({"ID83": self.cohort.indels.reindex(counts.index).dropna()} if indels else {})

    def score(self, tables, assay=None):
        """The labels of the tumours in the tables, with their calls."""
        parts = []
        for number, model in enumerate(self.models):
            names = self.numbers.index[self.numbers == number]
            some = {kind: rows for kind, table in tables.items() if len(rows := table[table.index.isin(names)])}
            if some:
                parts.append(predict_tumours(some, model, assay=assay or self.samples["assay"]).predictions)
        return self.samples.join(pd.concat(parts).drop(columns="assay"), how="inner")


def as_tables(tumours, names):
    return {
        "SBS96": pd.DataFrame(tumours.counts, names, list(SBS96)),
        "ID83": pd.DataFrame(tumours.indels, names, list(ID83)),
    }
