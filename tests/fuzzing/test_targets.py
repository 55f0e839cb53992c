"""The fuzzer's targets, on a few seeded changes to their samples."""

import random

import pytest

from tests.fuzzing.targets import SAMPLES


@pytest.mark.parametrize("target", SAMPLES, ids=lambda target: target.__name__)
def test_changed_samples_are_read_or_refused(target):
    draw, samples = random.Random(0), SAMPLES[target]()
    for _ in range(60):
        sample = draw.choice(samples)
        at, source = draw.randrange(len(sample)), draw.randrange(len(sample))
        inserted = draw.choice([draw.randbytes(1), sample[source : source + draw.randrange(20)]])
        target(sample[:at] + inserted + sample[at + draw.randrange(4) :])
