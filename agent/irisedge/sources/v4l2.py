"""The kernel's V4L2 capture interface, as far as it is used: see linux/videodev2.h.

OpenCV's back end ignores a driver's row stride and cannot split planes, so the ioctls are made here.
"""

import contextlib
import ctypes
import errno
import fcntl
import mmap
import os
import select
from collections.abc import Iterator
from ctypes import Structure, Union, c_int32, c_long, c_uint8, c_uint32, c_ulong, c_void_p
from pathlib import Path
from typing import NamedTuple

CAPTURE, CAPTURE_MPLANE = 1, 9
CAN_CAPTURE, CAN_CAPTURE_MPLANE, HAS_DEVICE_CAPS = 0x1, 0x1000, 0x8000_0000
MEMORY_MMAP = 1
BUFFER_ERROR, TIMESTAMP_MASK, TIMESTAMP_MONOTONIC = 0x40, 0xE000, 0x2000
MAX_PLANES = 8
BUFFERS = 4


def _words(*names: str) -> list[tuple[str, type[c_uint32]]]:
    return [(name, c_uint32) for name in names]


class _Capability(Structure):
    _fields_ = [("names", c_uint8 * 84), *_words("capabilities", "device_caps"), ("reserved", c_uint32 * 3)]


class _FormatBody(Union):
    """Both layouts start with width, height and format. The pointer only aligns it, as in the kernel."""

    _fields_ = [("words", c_uint32 * 50), ("pointer", c_void_p)]


class _Format(Structure):
    _fields_ = [("type", c_uint32), ("body", _FormatBody)]


class _BufferRequest(Structure):
    _fields_ = _words("count", "type", "memory", "capabilities", "flags")


class _Location(Union):
    _fields_ = [("offset", c_uint32), ("planes", c_ulong)]


class _Plane(Structure):
    _fields_ = [
        *_words("bytesused", "length"),
        ("m", _Location),
        ("data_offset", c_uint32),
        ("reserved", c_uint32 * 11),
    ]


class _Buffer(Structure):
    _fields_ = [
        *_words("index", "type", "bytesused", "flags", "field"),
        ("seconds", c_long),
        ("microseconds", c_long),
        ("timecode", c_uint32 * 4),
        *_words("sequence", "memory"),
        ("m", _Location),
        *_words("length", "reserved", "request_fd"),
    ]


class _Control(Structure):
    _fields_ = [("id", c_uint32), ("value", c_int32)]


def _request(direction: int, number: int, argument: type[Structure | c_int32]) -> int:
    return direction << 30 | ctypes.sizeof(argument) << 16 | ord("V") << 8 | number


WRITE, READ, BOTH = 1, 2, 3
QUERYCAP = _request(READ, 0, _Capability)
G_FMT, S_FMT = _request(BOTH, 4, _Format), _request(BOTH, 5, _Format)
REQBUFS = _request(BOTH, 8, _BufferRequest)
QUERYBUF, QBUF, DQBUF = (_request(BOTH, number, _Buffer) for number in (9, 15, 17))
STREAMON = _request(WRITE, 18, c_int32)
S_CTRL = _request(BOTH, 28, _Control)


class Layout(NamedTuple):
    """How the driver lays out a frame's first plane."""

    width: int
    height: int
    fourcc: str
    stride: int  # bytes a row; 0 if the driver does not say


class FilledBuffer(NamedTuple):
    """A frame's first plane, which is `memory[start:end]` until the buffer is given back."""

    memory: mmap.mmap
    start: int
    end: int
    is_damaged: bool
    time: float | None  # by time.monotonic, if the driver uses that clock


class CaptureDevice:
    """An open device, single- or multi-planar. Its methods raise `OSError` as the driver does."""

    def __init__(self, node: Path) -> None:
        self._handle = os.open(node, os.O_RDWR | os.O_NONBLOCK)
        self._memory: list[mmap.mmap] = []
        self._planes = (_Plane * MAX_PLANES)()
        self._type = CAPTURE

    def close(self) -> None:
        """Also stops the stream."""
        for memory in self._memory:
            memory.close()
        os.close(self._handle)

    def can_capture(self) -> bool:
        """Call this first. A UVC camera's second node, for metadata, cannot."""
        fcntl.ioctl(self._handle, QUERYCAP, answer := _Capability())
        able = answer.device_caps if answer.capabilities & HAS_DEVICE_CAPS else answer.capabilities
        self._type = CAPTURE if able & CAN_CAPTURE else CAPTURE_MPLANE
        return bool(able & (CAN_CAPTURE | CAN_CAPTURE_MPLANE))

    def ask_for(self, fourcc: str, size: tuple[int, int] | None) -> Layout:
        """Returns the nearest format that the driver has."""
        fcntl.ioctl(self._handle, G_FMT, current := _Format(self._type))
        asked = _Format(self._type)
        asked.body.words[:3] = [*(size or current.body.words[:2]), int.from_bytes(fourcc.encode(), "little")]
        try:
            fcntl.ioctl(self._handle, S_FMT, asked)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            asked = current
        words = asked.body.words
        stride = words[4] if self._type == CAPTURE else words[6]
        return Layout(words[0], words[1], words[2].to_bytes(4, "little").decode("latin-1"), stride)

    def set_control(self, control: int, value: int) -> int | None:
        """Returns the value that the driver took, or None if it refused."""
        try:
            fcntl.ioctl(self._handle, S_CTRL, setting := _Control(control, value))
        except OSError:
            return None
        return int(setting.value)

    def start(self) -> None:
        fcntl.ioctl(self._handle, REQBUFS, granted := _BufferRequest(BUFFERS, self._type, MEMORY_MMAP))
        for index in range(granted.count):
            fcntl.ioctl(self._handle, QUERYBUF, buffer := self._buffer(index))
            plane = buffer if self._type == CAPTURE else self._planes[0]
            self._memory.append(
                mmap.mmap(self._handle, plane.length, prot=mmap.PROT_READ, offset=plane.m.offset)
            )
            fcntl.ioctl(self._handle, QBUF, buffer)
        fcntl.ioctl(self._handle, STREAMON, c_int32(self._type))

    def has_frame(self, wait_s: float) -> bool:
        return bool(select.select([self._handle], [], [], wait_s)[0])

    @contextlib.contextmanager
    def next_buffer(self) -> Iterator[FilledBuffer]:
        fcntl.ioctl(self._handle, DQBUF, buffer := self._buffer(0))
        plane = self._planes[0]
        start, end = (0, buffer.bytesused) if self._type == CAPTURE else (plane.data_offset, plane.bytesused)
        is_monotonic = buffer.flags & TIMESTAMP_MASK == TIMESTAMP_MONOTONIC
        time = buffer.seconds + buffer.microseconds / 1e6 if is_monotonic else None
        yield FilledBuffer(self._memory[buffer.index], start, end, bool(buffer.flags & BUFFER_ERROR), time)
        fcntl.ioctl(self._handle, QBUF, buffer)

    def _buffer(self, index: int) -> _Buffer:
        buffer = _Buffer(index=index, type=self._type, memory=MEMORY_MMAP)
        if self._type == CAPTURE_MPLANE:
            buffer.m.planes, buffer.length = ctypes.addressof(self._planes), MAX_PLANES
        return buffer
