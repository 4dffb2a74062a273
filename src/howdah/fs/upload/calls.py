"""The calls to a NameNode that make one file, with simple authentication.

Field numbers are those of Hadoop's RpcHeader.proto, ClientNamenodeProtocol.proto and hdfs.proto.
"""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from howdah.fs.upload.wire import Connection, Message, Value, WireError, delimited, encode, zigzag

_PROTOCOL = "org.apache.hadoop.hdfs.protocol.ClientProtocol"
_PREAMBLE = b"hrpc\x09\x00\x00"  # version 9, the default service class, no SASL
_PROTOBUF_ENGINE = 2
_CONTEXT_CALL = -3
_CREATE_NEW = 1
_SECONDS_FOR_REPORTS = 30


class NotReplicatedYet(WireError):
    """No DataNode has yet told the NameNode of a block that it has received."""


class Defaults(NamedTuple):
    block_size: int
    bytes_per_checksum: int
    replication: int
    encrypts_transfers: bool


class Replica(NamedTuple):
    """A place for one copy of a block."""

    datanode: bytes  # as the NameNode described it, to be passed on
    ip_address: str
    host_name: str
    port: int
    storage_type: int
    storage_id: bytes


class Block(NamedTuple):
    pool: bytes
    number: int
    generation: int
    token: bytes
    replicas: list[Replica]

    def of_size(self, size: int) -> bytes:
        return encode({1: self.pool, 2: self.number, 3: self.generation, 4: size})


class Session:
    """One connection to a NameNode, and the lease of the one file that it writes."""

    def __init__(self, connection: Connection, user: str) -> None:
        self._connection = connection
        self._id = os.urandom(16)
        self.client_name = f"howdah-{self._id.hex()}"
        self._call_numbers = itertools.count()
        self._path, self._file_id = "", 0
        connection.send(_PREAMBLE)
        self._send(_CONTEXT_CALL, {2: {1: user}, 3: _PROTOCOL})

    def defaults(self) -> Defaults:
        """A NameNode that is on standby refuses this."""
        answer = self._call("getServerDefaults", {}).message(1)
        return Defaults(answer.number(1), answer.number(2), answer.number(4), bool(answer.number(6)))

    def create(self, path: str, mode: int, replication: int, block_size: int) -> None:
        """In an encryption zone the NameNode refuses, since the request offers no cipher."""
        request: dict[int, Value] = {1: path, 2: {1: mode}, 3: self.client_name, 4: _CREATE_NEW, 5: False}
        status = self._call("create", request | {6: replication, 7: block_size}).message(1)
        encryption, erasure_coding = status.part(15), status.part(17)
        if encryption or erasure_coding:
            raise WireError("the file is not stored as plain replicas")
        self._path, self._file_id = path, status.number(13)

    def add_block(self, previous: bytes | None, excluded: Sequence[Replica]) -> Block:
        if previous:
            self._call("renewLease", {1: self.client_name})
        datanodes = [replica.datanode for replica in excluded]
        request: dict[int, Value] = {1: self._path, 2: self.client_name, 3: previous, 4: datanodes, 5: self._file_id}
        for _ in _attempts():
            with suppress(NotReplicatedYet):
                return _block(self._call("addBlock", request).message(1))
        raise NotReplicatedYet

    def abandon(self, block: Block) -> None:
        self._call("abandonBlock", {1: block.of_size(0), 2: self._path, 3: self.client_name, 4: self._file_id})

    def complete(self, last: bytes | None) -> None:
        for _ in _attempts():
            if self._call("complete", {1: self._path, 2: self.client_name, 3: last, 4: self._file_id}).number(1):
                return
        raise NotReplicatedYet

    def _call(self, method: str, request: Mapping[int, Value]) -> Message:
        self._send(next(self._call_numbers), {1: method, 2: _PROTOCOL, 3: 1}, request)
        self._connection.skip(4)  # the size of the whole answer
        header = self._connection.receive()
        status, exception, reason = header.number(2), header.text(4), header.text(5)
        if status:
            raise (NotReplicatedYet if exception.endswith(".NotReplicatedYetException") else WireError)(reason)
        return self._connection.receive()

    def _send(self, call_number: int, *messages: Mapping[int, Value]) -> None:
        header = delimited({1: _PROTOBUF_ENGINE, 2: 0, 3: zigzag(call_number), 4: self._id})
        frame = header + b"".join(map(delimited, messages))
        self._connection.send(len(frame).to_bytes(4) + frame)


def _attempts() -> Iterator[None]:
    """A DataNode reports a block as soon as it has it, so pauses start short."""
    pause = 0.002
    while pause < _SECONDS_FOR_REPORTS:
        yield
        time.sleep(pause)
        pause *= 2


def _block(located: Message) -> Block:
    replicas = []
    for datanode, storage_type, storage_id in zip(located.parts[3], located.numbers[7], located.parts[8], strict=False):
        address = Message(datanode).message(1)
        replicas.append(
            Replica(datanode, address.text(1), address.text(2), address.number(4), storage_type, storage_id)
        )
    if not replicas:
        raise WireError("the block has no storage")
    name = located.message(1)
    return Block(name.part(1), name.number(2), name.number(3), located.part(5), replicas)
