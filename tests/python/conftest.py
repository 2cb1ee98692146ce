import pytest

import browser as chromium
import rackcast
from support import FLAGSHIP, need


@pytest.fixture
def flagship():
    return rackcast.load(FLAGSHIP)


@pytest.fixture(scope="session")
def browser():
    need(chromium.installed(), "Chromium, with its driver,")
    opened = chromium.Browser()
    yield opened
    opened.close()
