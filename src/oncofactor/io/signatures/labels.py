"""Read the table that gives each sample's class."""

import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.io.files import PathLike
from oncofactor.io.tables.layout import open_table
from oncofactor.io.tables.reading import read_text, require_header
from oncofactor.notes import logger, noted
from oncofactor.tables.accounts import RowAccount
from oncofactor.tables.columns import find_column
from oncofactor.tables.samples import sample_column

log = logger(__name__)


@noted
def read_labels(path: PathLike) -> pd.DataFrame:
    """Read each sample's class.

    Parameters
    ----------
    path : path
        A table of samples. A one-hot table, with its samples in rows or in columns, gets a ``class`` column.

    Returns
    -------
    DataFrame
        Text, indexed by the column called ``sample`` or else the first.
    """
    file, account = open_table(path), RowAccount(path)
    require_header(file)
    table = read_text(file, account)
    if table.shape[1] < 2:
        raise InputError(f"{path} has one column. Give at least two: the sample, and its class.")
    if table.columns[0] in table.columns[1:]:
        raise InputError(f"{path} has two columns called {table.columns[0]!r}. Rename or remove one.")
    key = find_column(table, "sample") or (sample_column(table) if table.columns[0] == "column 1" else table.columns[0])
    labels = account.without(table, table[key] == "", "with no sample").set_index(key)
    if labels.columns[0] == "column 1":  # The row numbers that R and pandas write.
        labels = labels.iloc[:, 1:]
    if find_column(labels, "class") is None:
        labels = _with_one_hot_class(labels, path)
    return account.close(labels)


def _with_one_hot_class(labels: pd.DataFrame, path: PathLike) -> pd.DataFrame:
    ones = labels.isin(["1", "1.0", "1,0"])
    if min(labels.shape) < 2 or not (ones | labels.isin(["0", "0.0", "0,0"])).all(axis=None):
        return labels
    for table, hot in ((labels, ones), (labels.T, ones.T)):
        if (hot.sum(axis=1) == 1).all():
            log.info("%s is one-hot, with the classes %s.", path, examples(hot.columns))
            return table.assign(**{"class": hot.columns[hot.to_numpy().argmax(axis=1)]})
    return labels
