"""Counting copy-number segments and structural variants, beside SigProfilerMatrixGenerator."""

import contextlib
import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Case, Size
from oncofactor.io.variants.mutations import count_variants
from oncofactor.signatures.structure.simulation import simulate_rearrangements, simulate_segments

_ASCAT = {"chrom": "chr", "start": "startpos", "end": "endpos", "major": "nMajor", "minor": "nMinor"}


def cases(size: Size, scratch: Path) -> Iterator[Case]:
    """A cohort's table of segments, and its BEDPE file. The peer makes CN48 alone, without the scar scores."""
    tumours = {"small": 10, "usual": 1_000, "large": 10_000}[size]
    segments, junctions = scratch / f"segments_{size}.tsv", scratch / f"junctions_{size}.bedpe"
    simulate_segments(tumours).rename(columns=_ASCAT).to_csv(segments, sep="\t", index=False)
    simulate_rearrangements(tumours).to_csv(junctions, sep="\t", index=False)
    peers = {"SigProfilerMatrixGenerator": partial(_peer_cn48, segments, scratch)}
    for name, path, others in (("count segments", segments, peers), ("count structural variants", junctions, {})):
        yield Case(name, f"{tumours:,} tumours", ["signatures", "count", path], partial(count_variants, path), others)


def _peer_cn48(segments: Path, scratch: Path) -> object:
    from SigProfilerMatrixGenerator.scripts.CNVMatrixGenerator import generateCNVMatrix

    with contextlib.redirect_stdout(io.StringIO()):
        return generateCNVMatrix("ASCAT", str(segments), "peer", str(scratch / "peer"))
