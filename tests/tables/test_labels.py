import datetime as dt
import pickle

import numpy as np
import pandas as pd
import pytest

from jigo.errors import JigoError
from jigo.tables import Labels

DAY = dt.date(2024, 3, 1)


def test_labels_are_a_value():
    labels = Labels(np.array(["b", "a"]))
    assert [type(label) for label in labels] == [str, str]
    assert labels == Labels("ba") == ["b", "a"] == pickle.loads(pickle.dumps(labels))
    assert len({labels, Labels("ba"), Labels("ab")}) == 2
    assert labels[1:] == Labels("a")
    assert Labels([0, 1]) != Labels([False, True])
    with pytest.raises(JigoError, match="1 is repeated"):
        Labels([1, 2, 1.0])


@pytest.mark.parametrize(
    "day", [DAY, "2024-03-01", dt.datetime(2024, 3, 1), pd.Timestamp(DAY), np.datetime64(DAY, "ns")]
)
def test_a_date_is_found_in_any_form(day):
    assert Labels([dt.date(2020, 1, 1), DAY]).position(day) == 1
    assert Labels([dt.datetime(2024, 3, 1, 12), dt.datetime(2024, 3, 1)]).position(day) == 1


def test_position():
    labels = Labels([5, 1])
    assert [labels.position(label) for label in (1, 1.0, np.int8(1))] == [1, 1, 1]
    assert {labels.position(label) for label in (True, np.True_, "1", 2, None, [1], np.nan)} == {None}
    assert Labels([False, True]).position(1) is None
    assert labels.positions(Labels([1, 7, 5])).tolist() == [1, -1, 0]


def test_locate_suggests():
    labels = Labels(["Aitkin", "Anoka"])
    assert labels.locate("Anoka", "county") == 1
    with pytest.raises(JigoError, match=r"county has no label 'AITKEN'\. Did you mean 'Aitkin'"):
        labels.locate("AITKEN", "county")
    with pytest.raises(JigoError, match="Its labels are 'Aitkin', 'Anoka'"):
        labels.locate(0, "county")


def test_union():
    assert Labels.union(Labels("ca"), Labels("bc"), plate="team") == ["a", "b", "c"]
    with pytest.raises(JigoError, match="team mix text"):
        Labels.union(Labels("a"), Labels([1]), plate="team")


@pytest.mark.parametrize("label", ["new york", "New York ", "NewYork", "Ｎew York", "STRASSE"])
def test_a_misspelling_is_not_a_new_label(label):
    with pytest.raises(JigoError, match="only in case or spaces"):
        Labels(["New York", "Straße"]).check_new(Labels([label]), "city")


@pytest.mark.parametrize(("old", "new"), [(1, "1"), ("a", 1), (DAY, "Monday"), (1, True)])
def test_a_change_of_type_is_not_a_new_label(old, new):
    with pytest.raises(JigoError, match="Convert it to the type"):
        Labels([old]).check_new(Labels([new]), "store")


@pytest.mark.parametrize(("old", "new"), [(["a", "A"], ["A", "b"]), ([1], [2.5]), ([], ["a"])])
def test_new_labels_pass(old, new):
    assert Labels(old).check_new(Labels(new), "store") is None
