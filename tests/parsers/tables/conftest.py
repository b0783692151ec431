import pytest

import framecast


@pytest.fixture(scope="session")
def figures():
    """A capture's first row of `analyze`, with the value of each quantity."""

    def of(*given, **options):
        table = framecast.analyze(*given, **options)
        return table.row(0, named=True) | dict(table["quantity", "value"].rows()[::-1])

    return of


@pytest.fixture(scope="session")
def by_scene():
    """One quantity for each scene."""

    def of(given, quantity="fps_mean", **options):
        table = framecast.analyze(given, by="scene", **options).filter(quantity=quantity)
        return dict(table["scene", "value"].rows())

    return of
