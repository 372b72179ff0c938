"""`modules subtype`, `train` and `predict`."""

from benchmarks.harness import Case
from benchmarks.modules import mofa, write_blocks
from oncofactor.io.models import save_model
from oncofactor.modules.outcomes.predict import predict_outcomes
from oncofactor.modules.outcomes.simulation import simulate_patients
from oncofactor.modules.outcomes.train import train_modules
from oncofactor.modules.subtypes.find import find_subtypes

SIZES = {"small": (100, 1000), "usual": (500, 5000), "large": (5000, 5000)}
SUBTYPES = 4


def mofa_subtypes(blocks):
    """k-means on 15 MOFA factors, told the true number."""
    from sklearn.cluster import KMeans

    return KMeans(SUBTYPES, n_init=10, random_state=0).fit_predict(mofa(blocks, 15).to_numpy())


def cases(size, scratch):
    samples, features = SIZES[size]
    cohort, shape = simulate_patients(samples, features, SUBTYPES), f"{samples:,} x {features:,}"
    blocks, clinical = cohort.blocks, cohort.clinical
    files, table = write_blocks(blocks, scratch), scratch / "clinical.csv"
    clinical.to_csv(table)
    peers = {} if size == "large" else {"mofapy2 and k-means": lambda: mofa_subtypes(blocks)}
    yield Case("modules subtype", shape, ["modules", "subtype", *files], lambda: find_subtypes(blocks), peers)
    train = ["modules", "train", *files, "--outcome", f"{table}:subtype"]
    yield Case("modules train", f"{shape}, a class", train, lambda: train_modules(blocks, clinical["subtype"]))
    model = find_subtypes(blocks, SUBTYPES).model
    save_model(model, scratch / "model.npz")
    predict = ["modules", "predict", scratch / "model.npz", *files]
    yield Case("modules predict", shape, predict, lambda: predict_outcomes(model, blocks))
