"""One tool over many inputs, on this machine's cores or on whatever else can execute a chunk."""

from rbforge_core.hosts.batch.batch import Batch, Progress
from rbforge_core.hosts.batch.chunk import Chunk, Executor, Leave
from rbforge_core.hosts.batch.cores import Cores, count_cores

__all__ = ["Batch", "Chunk", "Cores", "Executor", "Leave", "Progress", "count_cores"]
