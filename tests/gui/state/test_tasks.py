import threading

from support.tasks import finish

import napari_hsi as hsi
from napari_hsi.gui.state.derived import Derived
from napari_hsi.gui.state.tasks import Tasks


def test_a_late_result_never_replaces_a_newer_one():
    tasks, results, release = Tasks(), [], threading.Event()
    tasks.run("a", lambda _: release.wait() and "old", results.append)
    tasks.run("a", lambda _: "skipped", results.append)
    tasks.run("a", lambda _: (word for word in ("rough", "new")), results.append)
    release.set()
    finish(tasks)
    assert results == ["rough", "new"]


def test_cancelling_stops_the_work_and_says_so():
    tasks, said, stopped = Tasks(), [], threading.Event()

    def endless(progress):
        try:
            while True:
                progress(0, 1, "Counting")
        finally:
            stopped.set()

    tasks.failed.connect(lambda text: said.append(text))
    tasks.run("a", endless, title="Counting")
    tasks.cancel(tasks.shown)
    assert stopped.wait(30)
    assert said == ["Counting was cancelled."]


def test_a_cancelled_fit_that_is_deep_in_a_library_does_not_hold_up_the_next():
    tasks, results, release = Tasks(), [], threading.Event()
    tasks.run("a", lambda _: release.wait(), results.append, title="Fitting", only_reads=True)
    tasks.cancel_key("a")
    tasks.run("a", lambda _: "next", results.append)
    finish(tasks)
    release.set()
    assert results == ["next"]


def test_a_derived_result_knows_when_it_is_old_and_drops_that_of_another_cube():
    def refuse(_):
        raise hsi.HsiError("No such band.")

    tasks, first, second = Tasks(), object(), object()
    derived = Derived(tasks, "a")
    derived.follow(first, 1, lambda _: "one")
    finish(tasks)
    derived.follow(first, 1, refuse)
    assert (derived.value, derived.is_current) == ("one", True)
    derived.follow(first, 2, lambda _: "two")
    assert (derived.value, derived.is_current) == ("one", False)
    derived.follow(second, 2, refuse)
    assert derived.value is None
    finish(tasks)
    assert (derived.value, derived.problem) == (None, "No such band.")
