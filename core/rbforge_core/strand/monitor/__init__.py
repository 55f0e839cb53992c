"""Reading strands for display while they are written. It never writes, locks or draws."""

from rbforge_core.strand.monitor.finding import StrandFile, find_strands
from rbforge_core.strand.monitor.following import Change
from rbforge_core.strand.monitor.reader import StrandReader
from rbforge_core.strand.monitor.records import (
    Detail,
    EventView,
    Fault,
    Gauge,
    Learned,
    Odds,
    Overview,
    Row,
    SenseView,
)

__all__ = [
    "Change",
    "Detail",
    "EventView",
    "Fault",
    "Gauge",
    "Learned",
    "Odds",
    "Overview",
    "Row",
    "SenseView",
    "StrandFile",
    "StrandReader",
    "find_strands",
]
