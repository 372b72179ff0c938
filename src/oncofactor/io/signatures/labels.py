"""Read the table that gives each sample's class."""

import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.io.files import PathLike
from oncofactor.io.tables.reading import read_table
from oncofactor.notes import logger, noted
from oncofactor.tables.columns import find_column

log = logger(__name__)


@noted
def read_labels(path: PathLike) -> pd.DataFrame:
    """Read labels as text, indexed by the column ``sample`` or else the first.

    A one-hot table, with its samples in rows or in columns, gets a ``class`` column.
    """
    table = read_table(path)
    if table.shape[1] < 2:
        raise InputError(f"{path} has one column. Give at least two: the sample, and its class.")
    if table.columns[0] in table.columns[1:]:
        raise InputError(f"{path} has two columns called {table.columns[0]!r}. Rename or remove one.")
    labels = table.set_index(find_column(table, "sample") or table.columns[0])
    labels = labels[labels.index != ""]
    if labels.columns[0] == "column 1":  # The row numbers that R and pandas write.
        labels = labels.iloc[:, 1:]
    if find_column(labels, "class") is None:
        labels = _with_one_hot_class(labels, path)
    labels.attrs = {"source": str(path)}
    return labels


def _with_one_hot_class(labels: pd.DataFrame, path: PathLike) -> pd.DataFrame:
    ones = labels.isin(["1", "1.0", "1,0"])
    if min(labels.shape) < 2 or not (ones | labels.isin(["0", "0.0", "0,0"])).all(axis=None):
        return labels
    for table, hot in ((labels, ones), (labels.T, ones.T)):
        if (hot.sum(axis=1) == 1).all():
            log.info("%s is one-hot, with the classes %s.", path, examples(hot.columns))
            return table.assign(**{"class": hot.columns[hot.to_numpy().argmax(axis=1)]})
    return labels
