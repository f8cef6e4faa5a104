"""Reads the agent's batches as docs/file-formats.md describes them, with none of Sonde's code."""
import collections
import ctypes
import io
import struct
import zlib

SENDER, LAYOUT, BLOCK, NOTE = 48, 49, 50, 51
ZSTD = ctypes.CDLL("libzstd.so.1")

# `times` are in Unix seconds. `columns` has raw values, or None, by name or name:device.
Block = collections.namedtuple("Block", "cluster node job origin times columns layout")


def varint(source):
    value = shift = 0
    while (byte := source.read(1)[0]) >= 0x80:
        value |= (byte & 0x7f) << shift
        shift += 7
    return value | byte << shift


def signed(source):
    value = varint(source)
    return value >> 1 ^ -(value & 1)


def text(source):
    return b"".join(iter(lambda: source.read(1), b"\0")).decode()


def has_more(source):
    return source.tell() < len(source.getbuffer())


def fields(data):
    source, found = io.BytesIO(data), {}
    while has_more(source):
        name, kind = text(source), varint(source)
        value = source.read(varint(source))
        found[name] = (value[:-1].decode() if kind == 1 else
                       signed(io.BytesIO(value)) if kind == 2 else struct.unpack("<d", value)[0])
    return found


def column(source, rows):
    form = varint(source)
    present = int.from_bytes(source.read((rows + 7) // 8), "little") if form & 1 else -1
    values, seen, value, step, divisor = [], 0, 0, 0, 1
    for row in range(rows):
        if present >> row & 1:
            divisor = varint(source) if seen == 1 else divisor
            number = signed(source)
            step = step * bool(form & 2) + number if seen else 0
            value = value + step * divisor if seen else number
            seen += 1
        values.append(value if present >> row & 1 else None)
    return values


def unpack(source):
    is_packed, body = varint(source), source.read()
    if is_packed:
        room = ctypes.create_string_buffer(ZSTD.ZSTD_getFrameContentSize(body, len(body)))
        ZSTD.ZSTD_decompress(room, len(room), body, len(body))
        body = room.raw
    return io.BytesIO(body)


def block(sender, layout, payload):
    source = io.BytesIO(payload)
    job, origin_us = text(source), signed(source)
    body = unpack(source)
    rows = varint(body)
    times = [(origin_us + time_us) / 1e6 for time_us in column(body, rows)]
    columns, described = {}, {}
    while has_more(body):
        channel = layout[varint(body)]
        name = ":".join(filter(None, [channel["name"], channel.get("device")]))
        columns[name] = [value and value * channel["quantum"] for value in column(body, rows)]
        described[name] = channel
    return Block(sender["cluster"], sender["node"], job, origin_us, times, columns, described)


def frames(data, may_be_torn):
    at = 0
    while at < len(data):
        length, kind, checksum = struct.unpack("<III", data[at:at + 12].ljust(12, b"\0"))
        payload = data[at + 12:at + 12 + length]
        if zlib.crc32(data[at:at + 8] + payload) != checksum or len(payload) < length:
            assert may_be_torn, "a frame is torn"
            return
        yield kind, payload
        at += 12 + length


class Batches:
    """Notes are their fields, with the sender's as "from_cluster" and "from_node"."""

    def __init__(self, bodies, may_be_torn=False):
        self.notes, self.blocks = [], []
        for body in bodies:
            sender = layout = None
            for kind, payload in frames(body, may_be_torn):
                if kind == SENDER:
                    sender, layout = fields(payload), None
                elif kind == LAYOUT:
                    source, layout = io.BytesIO(payload), []
                    while has_more(source):
                        layout.append(fields(source.read(varint(source))))
                elif kind == BLOCK:
                    self.blocks.append(block(sender, layout, payload))
                elif kind == NOTE:
                    self.notes.append({**fields(payload), "from_cluster": sender["cluster"],
                                       "from_node": sender["node"]})

    def runs(self, job=None, source="agent"):
        """The latest note of each run on each node, in order of start."""
        latest = {}
        for note in sorted(self.notes, key=lambda note: note["as_of_unix_s"]):
            if note["source"] == source and "id" in note and job in (None, note["id"]):
                latest[note["start_unix_s"], note["id"], note["from_node"]] = note
        return [latest[key] for key in sorted(latest)]

    def ended(self, job):
        return [run for run in self.runs(job) if run["ended"]]

    def times(self, job):
        return [time for block in self.blocks if block.job == job for time in block.times]

    def values(self, job, metric):
        return [value for block in self.blocks if block.job == job
                for value in block.columns.get(metric, []) if value is not None]

    def last(self, job, metric):
        return (self.values(job, metric) or [None])[-1]

    def origins(self, job):
        return list(dict.fromkeys(block.origin for block in self.blocks if block.job == job))
