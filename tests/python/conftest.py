import pytest

import rackcast
from support import FLAGSHIP


@pytest.fixture
def flagship():
    return rackcast.load(FLAGSHIP)
