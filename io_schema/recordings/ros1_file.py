"""A ROS 1 bag of version 2.0. https://wiki.ros.org/Bags/Format/2.0"""

import os
import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import BinaryIO

from io_schema.recordings.chunks import ChunkedFile, Piece, decompressed, read_at, unpack_at
from io_schema.recordings.storage import Message, Topic, ros2_spelling

HEADER_BYTES = 4096  # the first record is padded to this
_LENGTH = struct.Struct("<I")
_PAIR = struct.Struct("<II")  # seconds and nanoseconds, or a connection and its count

Fields = dict[bytes, bytes]


class Op(IntEnum):
    MESSAGE = 2
    CHUNK = 5
    CHUNK_INFO = 6
    CONNECTION = 7


class Ros1File(ChunkedFile):
    MAGIC = b"#ROSBAG V2.0\n"

    def _indexed(self, file: BinaryIO) -> list[Piece]:
        header = _fields(_sized(memoryview(file.read(HEADER_BYTES)))[0])
        pieces = []
        if index_offset := _number(header[b"index_pos"]):
            for fields, body in _records(read_at(file, index_offset, file.seek(0, os.SEEK_END) - index_offset)):
                if _number(fields[b"op"]) == Op.CONNECTION:
                    self._note(fields, body)
                elif _number(fields[b"op"]) == Op.CHUNK_INFO:
                    counts = [(self._topics[connection], count) for connection, count in _PAIR.iter_unpack(body)]
                    for topic, count in counts:
                        self.counts[topic] += count
                    offset, topics = _number(fields[b"chunk_pos"]), frozenset(topic for topic, _ in counts)
                    pieces.append(Piece(_ns(fields[b"start_time"]), offset, self._record_length(file, offset), topics))
        if not index_offset or len(pieces) < _number(header[b"chunk_count"]):
            raise EOFError
        return pieces

    def _record_length(self, file: BinaryIO, offset: int) -> int:
        (header_length,) = unpack_at(_LENGTH, file, offset)
        if not header_length:  # a power cut leaves zeros
            raise EOFError
        (body_length,) = unpack_at(_LENGTH, file, offset + _LENGTH.size + header_length)
        return int(2 * _LENGTH.size + header_length + body_length)

    def _messages_in(self, records: memoryview) -> Iterator[Message]:
        for fields, body in _records(records):
            op = _number(fields[b"op"])
            if op == Op.MESSAGE:
                yield Message(_ns(fields[b"time"]), self._topics[_number(fields[b"conn"])], body)
            elif op == Op.CHUNK:
                yield from self._messages_in(decompressed(body, fields[b"compression"]))
            elif op == Op.CONNECTION:
                self._note(fields, body)

    def _note(self, fields: Fields, body: memoryview) -> None:
        type_name = ros2_spelling(_fields(body)[b"type"].decode())
        self._topics[_number(fields[b"conn"])] = Topic(fields[b"topic"].decode(), type_name, "ros1")


def _records(data: memoryview) -> Iterator[tuple[Fields, memoryview]]:
    """Of records that are cut short, only a chunk is given."""
    while data:
        header, data = _sized(data)
        fields, (length,) = _fields(header), _LENGTH.unpack_from(data)
        body, data = _sized(data)
        if len(body) < length and _number(fields[b"op"]) != Op.CHUNK:
            raise EOFError
        yield fields, body


def _fields(data: memoryview) -> Fields:
    fields = {}
    while data:
        field, data = _sized(data)
        name, _, fields[name] = bytes(field).partition(b"=")
    return fields


def _sized(data: memoryview) -> tuple[memoryview, memoryview]:
    """What the leading length covers, and the rest."""
    end = _LENGTH.size + _LENGTH.unpack_from(data)[0]
    return data[_LENGTH.size : end], data[end:]


def _number(field: bytes) -> int:
    return int.from_bytes(field, "little")


def _ns(field: bytes) -> int:
    seconds, nanoseconds = _PAIR.unpack(field)
    return int(seconds * 10**9 + nanoseconds)
