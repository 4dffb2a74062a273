"""Send one block to the first of its DataNodes, which passes it on to the rest.

Field numbers are those of Hadoop's datatransfer.proto.
"""

import struct

import google_crc32c

from howdah.fs.upload.calls import Block, Replica
from howdah.fs.upload.wire import Connection, Value, WireError, delimited, zigzag

_WRITE_BLOCK = b"\x00\x1c\x50"  # version 28, operation 80
_STAGE_CREATE = 6
_CRC32C = 2
_SUCCESS = 0
# Acknowledgements are read this far behind. So few always fit the socket's buffer, and no thread need wait for them.
_PACKETS_IN_FLIGHT = 64
# A DataNode expects exactly these four fields, of fixed width, each after its tag.
_PACKET_HEADER = struct.Struct("<Bq Bq B? Bi")


class ReplicaRefused(WireError):
    """A DataNode did not join the pipeline. Nothing of the block has been sent."""

    def __init__(self, replica: Replica) -> None:
        super().__init__(f"{replica.ip_address}:{replica.port} does not take the block")
        self.replica = replica


class Pipeline:
    def __init__(self, connection: Connection, block: Block, client_name: str, bytes_per_checksum: int) -> None:
        self._connection, self.block, self._bytes_per_checksum = connection, block, bytes_per_checksum
        self.size = self._sent = self._acknowledged = 0
        first, *rest = block.replicas
        request: dict[int, Value] = {
            1: {1: {1: block.of_size(0), 2: block.token}, 2: client_name},
            2: [replica.datanode for replica in rest],
            4: _STAGE_CREATE,
            5: len(block.replicas),
            6: 0,  # the fewest and the most bytes that a replica has so far
            7: 0,
            8: block.generation,
            9: {1: _CRC32C, 2: bytes_per_checksum},
            11: first.storage_type,
            12: [replica.storage_type for replica in rest],
            16: first.storage_id,
            17: [replica.storage_id for replica in rest],
        }
        connection.send(_WRITE_BLOCK + delimited(request))
        answer = connection.receive()
        if answer.numbers[1] != [_SUCCESS]:
            bad_link = answer.text(2)
            raise ReplicaRefused(next((r for r in rest if f"{r.ip_address}:{r.port}" == bad_link), first))

    def send(self, data: memoryview) -> None:
        """Each packet but the last must be a whole number of checksums long. An empty one ends the block."""
        sums = checksums(data, self._bytes_per_checksum)
        header = _PACKET_HEADER.pack(0x09, self.size, 0x11, self._sent, 0x18, not data, 0x25, len(data))
        self._connection.send(struct.pack(">IH", 4 + len(sums) + len(data), len(header)) + header + sums)
        if data:
            self._connection.send(data)
        self.size += len(data)
        self._sent += 1
        self._await_all_but(_PACKETS_IN_FLIGHT)

    def finish(self) -> None:
        """Return once every DataNode has the whole block."""
        self.send(memoryview(b""))
        self._await_all_but(0)

    def _await_all_but(self, packets: int) -> None:
        while self._sent - self._acknowledged > packets:
            answer = self._connection.receive()
            packet, replies = answer.number(1), answer.numbers[2]
            if packet != zigzag(self._acknowledged) or replies != [_SUCCESS] * len(self.block.replicas):
                raise WireError(f"the DataNodes answered packet {self._acknowledged} with {replies}")
            self._acknowledged += 1


def checksums(data: memoryview, bytes_per_checksum: int) -> bytes:
    whole, rest = divmod(len(data), bytes_per_checksum)
    # One call cuts all the pieces, so that no Python runs for each.
    pieces = struct.unpack(f"{bytes_per_checksum}s" * whole + f"{rest}s" * bool(rest), data)
    return struct.pack(f">{len(pieces)}I", *map(google_crc32c.value, pieces))
