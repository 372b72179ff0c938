"""Training tumours as gene panels would show them, clean or spoilt."""

from typing import NamedTuple

import numpy as np

from oncofactor.arrays import Flags
from oncofactor.signatures.channels import ID83
from oncofactor.signatures.spellings import SUBSTITUTIONS
from oncofactor.signatures.tumours.artefacts import source_spectra
from oncofactor.signatures.tumours.fitting import in_assay
from oncofactor.signatures.tumours.panels import Panels, tally_catalogues
from oncofactor.signatures.tumours.views import keep_some, log_uniform
from oncofactor.solvers.supervised.fit import shares


class _PanelSources(NamedTuple):
    """An artefact on a panel.

    Attributes:
        names: The spectra of its substitutions.
        amounts: The fewest and the most of those.
        indels: The fewest and the most indels for each substitution.
        indel_kinds: The odds of `INDEL_KINDS`.
    """

    names: tuple[str, ...]
    amounts: tuple[float, float]
    indels: tuple[float, float]
    indel_kinds: tuple[float, float, float]


_PANEL_SOURCES = {
    # Inherited indels are rare in coding sequence, and common in the introns beside it.
    "germline": _PanelSources(("Germline-1", "Germline-2"), (3, 1000), (0.005, 0.15), (3, 3, 5)),
    "FFPE": _PanelSources(("Formalin",), (3, 1000), (0.001, 0.02), (6, 2, 1)),
    # Amplicons and some sequencers slip at homopolymers, as the polymerase of a deficient tumour does.
    "indels": _PanelSources(("Germline-1",), (0.2, 2), (10, 50), (3, 2, 0.5)),
}


def as_panels(panels: Panels, rng: np.random.Generator) -> Panels:
    """Exomes or panels cut down to at most 0.7 to 2 Mb. Some lose indels, and some gain silent mutations."""
    n = len(panels.megabases)
    sizes = np.minimum(log_uniform(0.7, 2, n, rng), panels.megabases)
    kinds = keep_some(panels.kinds, (sizes / panels.megabases)[:, None], rng)
    cut = Panels(kinds, np.maximum(sizes, 1))
    cut.substitutions[:] += rng.poisson(cut.substitutions * rng.choice([0, 0.3], (n, 1)))
    cut.indels[:] = keep_some(cut.indels, np.exp(-rng.exponential(0.1, (n, 1))), rng)
    return cut


def spoil_panels(panels: Panels, rows: Flags, flag: str, rng: np.random.Generator) -> Panels:
    """Give some of the panels a few to very many mutations of one of the `MIMICS`."""
    n, sources = len(panels.megabases), _PANEL_SOURCES[flag]
    spectra = in_assay(source_spectra().loc[list(sources.names)].to_numpy(), exome=True)
    classes = tally_catalogues(spectra, np.zeros((len(spectra), len(ID83))))[:, : len(SUBSTITUTIONS)] + 0.005
    blends = shares(rng.dirichlet(np.ones(len(spectra)), n) @ classes * rng.lognormal(0, 0.15, (n, classes.shape[1])))
    indels, amounts = (log_uniform(*span, (n, 1), rng) for span in (sources.indels, sources.amounts))
    rates = np.column_stack([blends, indels * rng.dirichlet(sources.indel_kinds, n), np.zeros(n)])
    return panels._replace(kinds=panels.kinds + rng.poisson(rates * amounts) * rows[:, None])
