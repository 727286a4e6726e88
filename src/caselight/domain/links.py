"""Which things hang together, by union-find."""

from collections.abc import Iterable


def first_linked(count: int, links: Iterable[Iterable[int]]) -> list[int]:
    """Returns for each number the lowest that any chain of linked pairs reaches."""
    earlier = list(range(count))

    def first(number: int) -> int:
        while earlier[number] != number:
            earlier[number] = earlier[earlier[number]]
            number = earlier[number]
        return number

    for link in links:
        low, high = sorted(map(first, link))
        earlier[high] = low
    return [first(number) for number in range(count)]
