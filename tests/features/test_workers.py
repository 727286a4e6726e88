from threading import Barrier, get_ident

import pytest

from caselight.features.workers import in_threads, on_idle_cores


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setenv("CASELIGHT_THREADS", "2")


def keeps_to_its_thread():
    return set(on_idle_cores(lambda _: get_ident(), range(3))) == {get_ident()}


def test_one_images_parts_run_side_by_side_and_come_in_order():
    both = Barrier(2, timeout=30)

    def image(_):
        return on_idle_cores(lambda part: (both.wait(), part)[1], "ab")

    assert list(in_threads(image, [1])) == [["a", "b"]]


def test_images_that_fill_the_cores_take_no_further_thread():
    both = Barrier(2, timeout=30)

    def image(_):
        both.wait()
        is_alone = keeps_to_its_thread()
        both.wait()
        return is_alone

    assert list(in_threads(image, [1, 2])) == [True, True]
    assert not keeps_to_its_thread()


def test_one_thread_is_one_thread(monkeypatch):
    monkeypatch.setenv("CASELIGHT_THREADS", "1")
    assert keeps_to_its_thread()
