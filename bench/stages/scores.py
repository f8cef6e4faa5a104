"""Cover and F1 of change points, as van den Burg and Williams define them (arXiv:2003.06222)."""

from typing import List, Sequence

MARGIN_SAMPLES = 5


def cover(truths: Sequence[Sequence[int]], found: Sequence[int], length: int) -> float:
    """Each true segment's best overlap with a found one, by length, as a mean over the truths."""
    def segments(changes: Sequence[int]) -> List[range]:
        edges = sorted({0, length, *changes})
        return [range(begin, end) for begin, end in zip(edges, edges[1:])]

    def overlap(a: range, b: range) -> float:
        shared = max(min(a.stop, b.stop) - max(a.start, b.start), 0)
        return shared / (len(a) + len(b) - shared)

    ours = segments(found)
    return sum(len(true) * max(overlap(true, one) for one in ours)
               for truth in truths for true in segments(truth)) / length / len(truths)


def _hits(truth: Sequence[int], found: Sequence[int]) -> int:
    unused = {0, *found}
    hits = 0
    for change in sorted({0, *truth}):
        near = [(abs(point - change), point) for point in unused]
        if near and min(near)[0] <= MARGIN_SAMPLES:
            unused.remove(min(near)[1])
            hits += 1
    return hits


def f1(truths: Sequence[Sequence[int]], found: Sequence[int]) -> float:
    """Precision is against the union of the truths, and recall is their mean. Index 0 counts."""
    precision = _hits([change for truth in truths for change in truth], found) / len({0, *found})
    recall = sum(_hits(truth, found) / len({0, *truth}) for truth in truths) / len(truths)
    return 2 * precision * recall / (precision + recall)
