"""Message types, the outbox that stores them, and the MQTT client that sends them."""
