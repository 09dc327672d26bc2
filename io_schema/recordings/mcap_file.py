"""An MCAP file, of ROS 2 or ROS 1 messages. https://mcap.dev/spec"""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Schema

from io_schema.recordings.chunks import ChunkedFile, Piece, decompressed, unpack_at
from io_schema.recordings.storage import Message, Topic, ros2_spelling

_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<H4xQ8x")  # channel, time of recording
_CHUNK = struct.Struct("<28xI")  # the length of the compression's name
_LENGTH = struct.Struct("<Q")


class McapFile(ChunkedFile):
    MAGIC = b"\x89MCAP0\r\n"
    _types: dict[int, str]  # by the schema's id

    def _indexed(self, file: BinaryIO) -> list[Piece]:
        self._types = {}
        file.seek(0)
        try:
            summary = SeekingReader(file).get_summary()
        except McapError as error:
            raise EOFError from error
        if not (summary and summary.schemas and summary.channels and summary.statistics):
            return []
        records: list[Schema | Channel] = [*summary.schemas.values(), *summary.channels.values()]
        for record in records:
            self._note(record)
        for channel, count in summary.statistics.channel_message_counts.items():
            self.counts[self._topics[channel]] += count
        return [
            Piece(
                chunk.message_start_time,
                chunk.chunk_start_offset,
                chunk.chunk_length,
                frozenset(self._topics[channel] for channel in chunk.message_index_offsets or self._topics),
            )
            for chunk in summary.chunk_indexes
        ]

    def _record_length(self, file: BinaryIO, offset: int) -> int:
        opcode, length = unpack_at(_RECORD, file, offset)
        if opcode in (0, Opcode.DATA_END):  # a power cut leaves zeros
            raise EOFError
        return int(_RECORD.size + length)

    def _messages_in(self, records: memoryview) -> Iterator[Message]:
        while records:
            opcode, length = _RECORD.unpack_from(records)
            body, records = records[_RECORD.size : _RECORD.size + length], records[_RECORD.size + length :]
            if opcode == Opcode.CHUNK:
                name_end = _CHUNK.size + _CHUNK.unpack_from(body)[0]
                content = body[name_end + _LENGTH.size :][: _LENGTH.unpack_from(body, name_end)[0]]
                yield from self._messages_in(decompressed(content, bytes(body[_CHUNK.size : name_end])))
            elif len(body) < length or not opcode:
                raise EOFError
            elif opcode == Opcode.MESSAGE:
                channel, recorded_ns = _MESSAGE.unpack_from(body)
                yield Message(recorded_ns, self._topics[channel], body[_MESSAGE.size :])
            elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                try:
                    self._note((Schema if opcode == Opcode.SCHEMA else Channel).read(ReadDataStream(io.BytesIO(body))))
                except McapError as error:
                    raise EOFError from error

    def _note(self, record: Schema | Channel) -> None:
        if isinstance(record, Schema):
            self._types[record.id] = ros2_spelling(record.name)
        else:
            self._topics[record.id] = Topic(
                record.topic, self._types.get(record.schema_id, ""), record.message_encoding
            )
