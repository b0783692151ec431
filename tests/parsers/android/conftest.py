import pytest


@pytest.fixture(scope="session")
def values():
    """One metric's values in a parsed file."""

    def of(parsed, metric, column="value", **where):
        return parsed.table.filter(metric=metric, **where)[column].to_list()

    return of
