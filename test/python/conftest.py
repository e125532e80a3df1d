"""Tests of the Python package, as the build lays it out in build/python."""

import pytest
import torch

pytest.register_assert_rewrite("agreement")


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HC_CACHE", str(tmp_path / "cache"))
    torch.manual_seed(0)
    return tmp_path / "cache" / "models"
