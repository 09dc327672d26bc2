"""The `.db3` file of a ROS 2 bag."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from io_schema.errors import InputError
from io_schema.recordings.storage import Message, Topic


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.damaged = False
        rows = self._rows("SELECT id, name, type, serialization_format FROM topics")
        self._topics = {key: Topic(*rest) for key, *rest in rows}
        if self.damaged and not self._topics:
            raise InputError(f"{path}: not the SQLite file of a ROS 2 bag")
        keys = Counter(key for (key,) in self._rows("SELECT topic_id FROM messages"))
        self.counts = sum((Counter({topic: keys[key]}) for key, topic in self._topics.items()), Counter[Topic]())

    def messages(self, topics: Collection[Topic]) -> Iterator[Message]:
        keys = ", ".join(str(int(key)) for key, topic in self._topics.items() if topic in topics)
        # In a damaged file the index may be lost, and so is the last row before an error, however far back.
        rule = "" if self.damaged else f"WHERE topic_id IN ({keys}) ORDER BY timestamp"
        for recorded_ns, key, data in self._rows(f"SELECT timestamp, topic_id, data FROM messages {rule}"):
            if self._topics.get(key) in topics and data:
                yield Message(recorded_ns, self._topics[key], memoryview(data))

    def _rows(self, query: str) -> Iterator[Any]:
        """As many as can be read."""
        has_log = self._path.with_name(f"{self._path.name}-wal").exists()  # a killed recorder's last messages
        address = f"{self._path.absolute().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
        try:
            with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
                database.execute("PRAGMA writable_schema = ON")  # without it, a file that is cut short does not open
                (pages,), (page_bytes,) = (
                    database.execute(f"PRAGMA page_{what}").fetchone() for what in ("count", "size")
                )
                self.damaged |= not has_log and pages * page_bytes != self._path.stat().st_size
                yield from database.execute(query)
        except sqlite3.DatabaseError:
            self.damaged = True
