"""Users at work, each on a thread of its own."""

import contextlib
import faulthandler
import threading
import time

HANG_S = 180
_SHORTEST_REST_S = 0.03


@contextlib.contextmanager
def working(crowd, hurry=None):
    """Yields the list of their failures. A user rests for its `rest_s` between steps, unless in a `hurry`."""
    stop, hurry, failures = threading.Event(), hurry or threading.Event(), []

    def work(user):
        try:
            while not stop.wait(_SHORTEST_REST_S):
                user.steps += 1
                user.step()
                hurry.wait(getattr(user, "rest_s", 0))
        except Exception as error:
            error.add_note(f"{user.name} failed at {time.strftime('%T')}")
            failures.append(error)

    threads = [threading.Thread(target=work, args=[user], name=user.name, daemon=True) for user in crowd]
    for thread in threads:
        thread.start()
    try:
        yield failures
    finally:
        stop.set()
        hurry.set()
        deadline = time.monotonic() + HANG_S
        for thread in threads:
            thread.join(deadline - time.monotonic())
            if thread.is_alive():
                failures.append(hang(thread.name))
        if failures:
            raise ExceptionGroup("the cluster broke a promise", failures)


def await_steps(goals, failures):
    """Until each user has begun a step beyond its goal, and so has finished that one."""
    deadline = time.monotonic() + HANG_S
    while not failures and (late := [user.name for user, goal in goals.items() if user.steps <= goal]):
        if time.monotonic() > deadline:
            raise hang(", ".join(late))
        time.sleep(0.05)


def hang(name):
    faulthandler.dump_traceback()
    return AssertionError(f"{name} hangs: no step in {HANG_S} s")
