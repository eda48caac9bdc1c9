import os
import signal
import threading

import pytest

from dfs.client.descriptors import pieces_from


def test_a_signal_that_does_not_interrupt_the_read_still_ends_the_wait_for_a_silent_pipe(request):
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGUSR1, before))
    reading, writing = os.pipe()
    ended, unaided = threading.Event(), []

    def signal_this_thread():
        signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
        unaided.append(ended.wait(30))
        os.close(writing)

    sender = threading.Timer(0.1, signal_this_thread)
    with pytest.raises(KeyboardInterrupt):
        sender.start()
        list(pieces_from(reading))
    ended.set()
    sender.join()
    os.close(reading)
    assert unaided == [True]
