"""From a stream of frames to one answer a visit."""
