"""What the columns of the biomarker reports mean."""

from oncofactor.report.terms import Term, Terms

ENRICHMENT: Terms = {
    "query": Term("Gene list", "The list of genes that was interpreted: a module, a comparison or your own list."),
    "pathway": Term("Pathway", "A named set of genes."),
    "regulator": Term("Regulator", "A gene that is known to control other genes."),
    "overlap": Term("Shared genes", "How many of the list's genes are in the pathway, or are the regulator's targets."),
    "targets": Term("Targets", "How many of the regulator's known targets could have been in the list."),
    "enrichment": Term("Enrichment", "The shared genes over the number that a random list would share."),
    "genes": Term("Genes", "The shared genes."),
    "state": Term("State", "Switched on or off, where the direction is clear on four genes or more."),
    "depth": Term("Steps", "1 if the regulator controls the genes itself; 2 or 3 if it acts through other regulators."),
    "via": Term("Acts through", "The regulators between this gene and the list's genes."),
}
GENE_COUNTS: Terms = {
    "genes": Term("Genes", "The genes in the list."),
    "up": Term("Up", "Those that rose."),
    "down": Term("Down", "Those that fell."),
    "tested": Term("Tested", "Those that are in the universe."),
    "universe": Term("Universe", "The genes that could have been in the list and that the knowledge base covers."),
    "name": Term("Name", "The gene's name as it was given."),
    "match": Term("Why not", "Why the name was not translated; it was then matched as it is."),
    "source": Term("Input", "A file or a comparison."),
    "outcome": Term("What became of them", "Whether the rows were used, or why not."),
    "rows": Term("Rows", "How many."),
}
SURVIVAL: Terms = {
    "cut": Term("Cut", "The value that splits the patients into low and high."),
    "hazard_ratio": Term(
        "Hazard ratio", "Risk in the high group over the low: above 1, high goes with earlier events."
    ),
    "hazard_ratio_per_sd": Term("Hazard ratio per SD", "The same for each standard deviation more, with no cut (Cox)."),
    "cox_q": Term("FDR (Cox)", "The false discovery rate of the hazard ratio per standard deviation."),
    "term": Term("Term", "The gene or a covariate."),
    "*_low": Term("95% from", "The lower end of the 95% interval."),
    "*_high": Term("95% to", "The upper end of the 95% interval."),
}
CORRELATION: Terms = {
    "partner": Term("With", "The other gene."),
    "method": Term("Method", "Pearson's r measures a straight line; Spearman's and Kendall's use only the order."),
    "r": Term("Correlation", "From -1 (one falls as the other rises) through 0 (no link) to 1 (they rise together)."),
    "n": Term("Patients", "Those with a value for both genes."),
    "r_low": SURVIVAL["*_low"],
    "r_high": SURVIVAL["*_high"],
}
COMPETITION: Terms = {
    "cell_line": Term("Cell line", "Where the guide was tried."),
    "guide": Term("Guide", "The guide RNA."),
    "effect": Term("Effect", "Change in log odds a day against the control. At -0.1 the odds halve in a week."),
    "effect_low": SURVIVAL["*_low"],
    "effect_high": SURVIVAL["*_high"],
    "relative_final": Term("Share left", "The last day's share of cells, relative to the first day and the control."),
    "call": Term(
        "Call",
        "At a false discovery rate of 5%.",
        {
            "depleted": "Cells with the guide are outgrown.",
            "enriched": "Cells with the guide outgrow the others.",
            "no clear effect": "The difference could be chance.",
            "untested": "There are too few replicate cultures to tell an effect from drift.",
        },
    ),
}
DEPENDENCY: Terms = {
    "call": Term(
        "Call",
        "Which cell lines need the gene.",
        {
            "selective": "The lines of one lineage need it more than others do.",
            "common-essential": "Nearly every line needs it.",
            "non-selective": "Some lines need it, but no lineage stands out.",
            "non-essential": "Few lines or none need it.",
            "undetermined": "It is not common-essential; the data cannot say more.",
        },
    ),
    "mean_effect": Term("Mean effect", "Over all lines: 0 is no effect, and -1 is a typical essential gene."),
    "share_dependent": Term("Share dependent", "The share of all lines with an effect below -0.5."),
    "lineage": Term("Lineage", "The one asked for, or else the one that depends most on the gene."),
    "n_lineage": Term("Lines", "The screened lines of that lineage."),
    "lineage_effect": Term("Effect there", "The mean effect in that lineage."),
    "other_effect": Term("Effect elsewhere", "The mean effect in all other lines."),
}
