import pytest

from crninfer.network.libraries.balance import Balance, parse_formula


def test_masses_come_from_the_periodic_table():
    masses = {"Ca(OH)2": 74.093, "D2O": 20.028, "SO4^2-": 96.06, "NdCl3": 250.6}
    assert Balance({name: name for name in masses}, list(masses), [], "mass").mass == pytest.approx(
        masses, 1e-4
    )
    assert parse_formula("Xx2") is None
