import platform

import pytest
from tiny_runs import tiny_config

from whist_training.hardware import flushing
from whist_training.learner import Learner
from whist_training.loop import train


@pytest.mark.skipif(platform.machine() != "x86_64", reason="torch cannot flush on every CPU")
def test_training_flushes_subnormals_and_then_restores_the_callers_mode(tmp_path, monkeypatch):
    seen, learn = [], Learner.learn

    def watched(*arguments):
        seen.append(flushing())
        return learn(*arguments)

    monkeypatch.setattr(Learner, "learn", watched)
    train(tiny_config("deals=64"), tmp_path, quiet=True)
    assert seen and all(seen)
    assert not flushing()
