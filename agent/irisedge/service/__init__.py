"""The running agent: its loop, its state, and what it reports about itself.

Its threads:

- The working loop owns frames, the model, visits, requests and writing to the outbox. It never waits on the
  network, nor on a camera for more than 0.1 s. It feeds systemd's watchdog, and only while the network
  thread and the sender are alive.
- The camera's thread owns the device and the newest frame. It queues no frames.
- The file reader decodes a folder's next few files while one is scored.
- The network thread owns the connection. It never resends by itself, and no exception ends it.
- The sender sends the outbox in order and keeps its limits. It removes nothing that was not accepted.
- The updater owns downloads, and the child process that tries a model. The working loop swaps the model,
  between visits.
"""
