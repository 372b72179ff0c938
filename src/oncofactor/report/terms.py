"""The titles and explanations of columns, and those that all reports share."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple


class Term(NamedTuple):
    """A column's readable title, what it means, and what its words mean.

    Under a key with a ``*``, such as ``p_*``, ``{}`` in the title and meaning is the text that the ``*`` matched.
    """

    title: str
    meaning: str
    values: Mapping[str, str] = {}


Terms = Mapping[str, Term]

COMMON: Terms = {
    "sample": Term("Sample", "The sample's name, as in the input."),
    "patient": Term("Patient", "The patient whom the sample came from."),
    "gene": Term("Gene", "The gene's name."),
    "module": Term("Module", "A group of features that are high together in the same samples."),
    "block": Term("Block", "One table of the input, such as expression, mutations or drug response."),
    "feature": Term("Feature", "One measured thing: a gene, a mutation, a drug or the like."),
    "signature": Term("Signature", "The pattern of mutations that one process leaves."),
    "p": Term("p-value", "The chance of a result at least this strong if there were no real effect."),
    "q": Term("FDR", "False discovery rate: the expected share of false findings among those at least this strong."),
    "low": Term("95% from", "The lower end of the 95% interval."),
    "high": Term("95% to", "The upper end of the 95% interval."),
    "reason": Term("Reason", "Why, in words."),
    "left_out": Term("Left out because", "Why the sample was not used; empty if it was."),
}


def explain(column: str, terms: Terms) -> Term | None:
    """The column's own term, or else that of the first pattern that it matches."""
    if column in terms:
        return terms[column]
    for pattern, term in terms.items():
        if "*" in pattern and (found := re.fullmatch(re.escape(pattern).replace(r"\*", "(.*)"), column, re.DOTALL)):
            return Term(term.title.replace("{}", found[1]), term.meaning.replace("{}", found[1]), term.values)
    return None
