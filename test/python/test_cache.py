"""The disk cache."""

import stat

import pytest
from torch import nn

import hc
from agreement import check, real


def run():
    check(nn.Linear(4, 3), real(2, 4), gradients=False)


def test_an_entry_is_private_and_serves_other_weights(private_cache):
    run()
    (model,) = private_cache.glob("*.so")
    written = model.stat().st_mtime_ns
    run()
    assert [path.stat().st_mtime_ns for path in private_cache.glob("*.so")] == [written]
    for path in (private_cache, *private_cache.iterdir()):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077


@pytest.mark.parametrize("damage", [lambda b: b[:100], lambda b: b[:-999] + bytes(999)])
def test_a_damaged_entry_is_rebuilt(private_cache, damage):
    run()
    (model,) = private_cache.glob("*.so")
    whole = model.read_bytes()
    model.write_bytes(damage(whole))
    run()
    assert model.read_bytes() == whole


def test_a_folder_that_others_can_write_is_refused(private_cache):
    private_cache.mkdir(parents=True)
    private_cache.chmod(0o777)
    with pytest.raises(hc.Error, match="other users can write"):
        run()
