from functools import partial
from threading import Event

from hccdata.parallel.batches import Batching
from hccdata.parallel.executor import Inline


def inverses(numbers):
    return [1 / number for number in numbers]


def test_a_failure_in_either_stage_costs_only_its_item():
    works = [partial(int, text) for text in ["1", "2", "x", "4", "0", "5", "8", "10", "20", "25", "40", "50"]]
    found = {done.index: done.value for done in Batching(inverses, 8).map(Inline(), works, "test")}
    assert [found[index] for index in range(12)] == [
        1,
        0.5,
        None,
        0.25,
        None,
        0.2,
        0.125,
        0.1,
        0.05,
        0.04,
        0.025,
        0.02,
    ]


def test_the_next_item_is_read_while_the_second_stage_is_busy():
    second_is_read = Event()

    def finish(started):
        return [second_is_read.wait(30) for _ in started]

    works = [int, second_is_read.set, int, int]
    assert [done.value for done in Batching(finish, 2).map(Inline(), works, "test")] == [True] * 4
