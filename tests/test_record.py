import pytest

from piecework.recipe import AddedEntry


def test_the_order_of_keywords_does_not_count():
    one, other = AddedEntry("a", 1, rstrip=True), AddedEntry(rstrip=True, id=1, content="a")
    assert (one, hash(one), repr(one)) == (other, hash(other), repr(other))
    assert one.replace(rstrip=False) == AddedEntry("a", 1) != one


def test_missing_and_unknown_fields_are_refused():
    with pytest.raises(TypeError, match="needs id"):
        AddedEntry("a")
    with pytest.raises(TypeError, match="takes only content, id"):
        AddedEntry("a", 1, colour="red")
    with pytest.raises(TypeError, match="takes only content, id"):
        AddedEntry(*range(8))
