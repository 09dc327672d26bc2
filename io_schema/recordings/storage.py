"""What every kind of bag file offers."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol


class Topic(NamedTuple):
    name: str
    type: str  # as ROS 2 spells it: sensor_msgs/msg/Imu
    encoding: str  # "cdr" in ROS 2, and "ros1"


class Message(NamedTuple):
    recorded_ns: int  # when the recorder got it, which is not its stamp
    topic: Topic
    data: memoryview


class Storage(Protocol):
    """One file. Damage costs the messages that it touches, and raises nothing."""

    counts: Counter[Topic]  # of the messages
    damaged: bool  # cut short or unreadable in part, as far as it has been read

    def messages(self, topics: Collection[Topic]) -> Iterator[Message]:
        """In the order of recording."""
        ...


def ros2_spelling(type_name: str) -> str:
    package, _, name = type_name.replace("/msg/", "/").partition("/")
    return f"{package}/msg/{name}" if name else type_name
