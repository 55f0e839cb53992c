"""The labelled sets of texts. All are model-written and model-labelled."""

from pathlib import Path

from rbforge_core.base.data import read_data


def labelled(name):
    return read_data(Path(__file__).with_name(f"{name}.yaml"))
