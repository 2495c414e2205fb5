"""Options in threads."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from samples import wool

import glmkit as g


def test_options_in_a_with_block_belong_to_their_thread():
    names = []
    other = threading.Thread(target=lambda: names.extend(g.coef(g.lm("breaks ~ wool", wool)).index))
    entered, done = threading.Event(), threading.Event()

    def block():
        with g.options(contrasts=["contr.sum", "contr.poly"]):
            entered.set()
            done.wait()

    (holder := threading.Thread(target=block)).start()
    entered.wait()
    other.start(), other.join(), done.set(), holder.join()
    assert names[1] == "woolB"


def test_overlapping_blocks_leave_the_options_as_they_were():
    def digits_seen(digits):
        seen = set()
        for _ in range(200):
            seen.add(g.options()["digits"])
            with g.options(digits=digits):
                assert g.options()["digits"] == digits
        return seen

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(digits_seen, [3, 4, 5, 6])) == [{7}] * 4
    finally:
        sys.setswitchinterval(interval)


def test_a_plain_call_is_for_the_whole_process():
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as another:
        previous = one.submit(g.options, width=60).result()
        seen = another.submit(g.options).result()["width"]
        one.submit(g.options, previous).result()
    assert seen == 60
