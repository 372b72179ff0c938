import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.io.signatures.catalogues import read_signatures
from oncofactor.signatures.assay import correct_signatures, opportunity_ratios, sample_assays


def test_correction_gives_cosmics_exome_signatures_and_is_reversible(data):
    genome = read_signatures(data / "signatures/reference/COSMIC_v3.2_SBS_GRCh37.txt")
    exome = read_signatures(data / "signatures/reference/COSMIC_v3.2_SBS_GRCh37_exome.txt")
    corrected = correct_signatures(genome, "exome")
    np.testing.assert_allclose(corrected, exome, atol=5e-4)
    np.testing.assert_allclose(correct_signatures(corrected, "genome", source="exome"), genome, atol=1e-12)


def test_ratios_go_by_context():
    cpg, finer, doublet, at_rich, indel, unknown = opportunity_ratios(
        ["A[C>T]G", "T:GA[C>A]GT", "CG>TA", "T[T>A]A", "1:Del:C:0", "loss"]
    )
    assert cpg == finer > 2
    assert doublet > 2 > 1 > at_rich
    assert indel == unknown == 1


def test_assay_for_all_or_by_sample():
    samples = pd.Index(["a", "b"])
    assert list(sample_assays("exome", samples)) == ["exome", "exome"]
    assert list(sample_assays({"b": "WGS", "a": "wes", "c": "panel"}, samples)) == ["exome", "genome"]
    with pytest.raises(InputError, match="such as b"):
        sample_assays({"a": "exome"}, samples)
    with pytest.raises(InputError, match="'panel' is not known"):
        sample_assays("panel", samples)
