"""The largest inputs that are accepted. Each is well above real use; docs/settings.md lists them."""

MEGABYTE = 1024 * 1024

IMAGE_PIXELS = 40_000_000
IMAGE_SIDE_PIXELS = 32_000  # OpenCV cannot resample a longer side
IMAGE_FILE_BYTES = 128 * MEGABYTE
RECORD_BYTES = 32 * MEGABYTE
MODEL_BYTES = 64 * MEGABYTE
MODEL_CHUNK_BYTES = 256_000
MESSAGE_BYTES = 64 * 1024  # any message but a model chunk
PACKET_BYTES = MEGABYTE  # an MQTT 5 broker is told to send nothing larger
REQUEST_ID_LENGTH = 128
CONFIG_BYTES = MEGABYTE
CONFIG_LINE_LENGTH = 10_000
MANIFEST_BYTES = 256 * MEGABYTE
