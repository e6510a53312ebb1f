import signal

import pytest
import scipy


@pytest.fixture(autouse=True, scope="session")
def _private_kernel_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JIGO_CACHE", str(tmp_path_factory.mktemp("kernels")))
        yield


@pytest.fixture(autouse=True, scope="session")
def _ctrl_c_interrupts():
    """A shell starts a background job with SIGINT ignored, under which the tests of Ctrl-C would never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def huge_shapes():
    """For a test of the last digits of a Beta or a Gamma with a shape of many millions."""
    if scipy.__version__.startswith("1.16."):
        pytest.skip("SciPy 1.16 gives such tails to only six or seven digits")
