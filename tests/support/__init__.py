"""Real parts for the tests: brokers, processes and the shared images."""
