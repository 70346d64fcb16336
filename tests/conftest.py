import signal

# A run in the background ignores Ctrl-C, and would hand that down to the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
