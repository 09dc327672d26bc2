import pickle

import pytest

from io_schema.errors import InputError
from solver.errors import BudgetError, MapError, ScanError


@pytest.mark.parametrize("error", [BudgetError("short", 5e8), MapError("map"), ScanError("scan"), InputError("file")])
def test_an_error_crosses_to_another_process_whole(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
