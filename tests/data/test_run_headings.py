import pytest

from crninfer.data.parsing.column_runs import split_run


@pytest.mark.parametrize("amount", ["20 uM", "20 u M", "20 µ M", "0.5 m M"])
def test_an_amount_names_a_run_even_with_a_space_in_its_unit(amount):
    assert split_run(f"A {amount}") == ("A", amount)
