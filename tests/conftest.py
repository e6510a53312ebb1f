import pytest


@pytest.fixture(autouse=True, scope="session")
def _private_kernel_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JIGO_CACHE", str(tmp_path_factory.mktemp("kernels")))
        yield
