"""Thread dumps of a real deadlock, and logs that tell of locks."""

import pytest

from rbforge_core.debugger.kit import summarize_lock_contention, triage_traceback
from tests.debugger.programs import log_of

summarize = summarize_lock_contention.run
DEADLOCK = """
import faulthandler, queue, sys, threading, time, traceback
orders, stock, both = threading.Lock(), threading.Lock(), threading.Barrier(2)
def sell():
    with orders:
        both.wait()
        with stock: pass
def restock():
    with stock:
        both.wait()
        orders.acquire()
def idle(): queue.Queue().get()
threads = [threading.Thread(target=f, name=f.__name__, daemon=True) for f in (sell, restock, idle)]
for thread in threads: thread.start()
def top(thread): return sys._current_frames()[thread.ident]
while [top(t).f_lineno for t in threads[:2]] != [6, 10] or top(threads[2]).f_code.co_name != "wait":
    time.sleep(0.01)
def dump(heading):
    for thread in threads:
        print(heading.format(thread), file=sys.stderr)
        traceback.print_stack(top(thread))
"""


def states(found):
    return {(place["function"], place["line"]): place["state"] for place in found["places"]}


@pytest.mark.parametrize(
    "heading",
    ["Thread {0.name} ({0.ident}):", "{0!r}", "# Thread: {0.name}", "~~~ Stack of {0.name} (1) ~~~"],
)
def test_stacks_with_source_show_who_waits_for_which_lock(tmp_path, heading):
    log = log_of(tmp_path, {"main.py": f"{DEADLOCK}dump({heading!r})"})
    found = summarize(log)
    assert {lock["lock"]: lock["waiters"] for lock in found["locks"]} == {
        "stock": ["sell"],
        "orders": ["restock"],
    }
    assert states(found) == {("sell", 6): "blocked", ("restock", 10): "blocked", ("idle", 11): "waiting"}
    assert triage_traceback.run(log)["root_cause"]["function"] == "sell"


def test_faulthandler_shows_places_and_no_lock_is_made_up(tmp_path):
    ending = "faulthandler.dump_traceback_later(0.01, exit=True); threads[0].join()"
    log = log_of(tmp_path, {"main.py": DEADLOCK + ending})
    found = summarize(log)
    assert found["reason"].startswith("Timeout")
    assert (found["thread_count"], found["locks"], found["deadlocks"]) == (4, [], [])
    assert {("sell", 6): "unknown", ("idle", 11): "waiting"}.items() <= states(found).items()
    assert triage_traceback.run(log)["top_exception"] is None


def test_a_thread_in_two_kinds_of_dump_counts_once(tmp_path):
    ending = "faulthandler.dump_traceback(); dump('Thread {0.name} ({0.ident}):')"
    found = summarize(log_of(tmp_path, {"main.py": DEADLOCK + ending}))
    assert (found["thread_count"], found["blocked_count"]) == (4, 2)


def test_a_crash_points_to_the_thread_that_crashed(tmp_path):
    ending = (
        "import os, resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\ndef crash(): os.abort()\n"
    )
    log = log_of(tmp_path, {"main.py": f"{DEADLOCK}{ending}crash()"}, "-X", "faulthandler", "main.py")
    cause = triage_traceback.run(log)["root_cause"]
    assert (cause["function"], cause["message"]) == ("crash", "Fatal Python error: Aborted")


# Shortened from what `jstack` printed for OpenJDK 17.
JSTACK = """
"one" #12 prio=5 os_prio=0 tid=0x00007f20f8123000 nid=0x45a1 waiting on condition  [0x00007f20d01fe000]
   java.lang.Thread.State: WAITING (parking)
\tat jdk.internal.misc.Unsafe.park(java.base@17.0.15/Native Method)
\t- parking to wait for  <0x000000069ec193b0> (a java.util.concurrent.locks.ReentrantLock$NonfairSync)
\tat D.lambda$main$0(D.java:5)
\t- locked <0x000000069ec19248> (a java.lang.Object)

"two" #13 prio=5 os_prio=0 tid=0x00007f20f8124000 nid=0x45a2 waiting for monitor entry  [0x00007f20d00fe000]
   java.lang.Thread.State: BLOCKED (on object monitor)
\tat D.lambda$main$1(D.java:6)
\t- waiting to lock <0x000000069ec19248> (a java.lang.Object)

Found one Java-level deadlock:
=============================
"one":
  waiting for ownable synchronizer 0x000000069ec193b0, (a ReentrantLock$NonfairSync),
  which is held by "two"
"""


def test_a_jvm_s_deadlock():
    assert summarize(JSTACK)["deadlocks"] == [
        {"threads": ["one", "two"], "locks": ["0x000000069ec193b0", "0x000000069ec19248"]}
    ]


def test_a_log_s_own_words_give_a_cycle_until_a_lock_is_released():
    log = (
        "10:15:01 worker-1 acquired lock orders\n10:15:01 worker-2 acquired lock stock\n"
        "10:15:02 worker-1 waiting for lock stock\n10:15:02 worker-2 waiting for lock orders\n"
    )
    assert summarize(log)["summary"] == (
        "Deadlock: worker-1 waits for stock, held by worker-2; worker-2 waits for orders, held by worker-1"
    )
    after = summarize(
        f"{log}10:15:09 worker-2 gave up on lock orders\n10:15:09 worker-2 released lock stock\n"
    )
    assert (after["deadlocks"], after["summary"]) == ([], "1 waiting for stock")
