"""CLOG2 traces whose every event is known, for the timeline's tests."""
import struct

BLOCK_BYTES = 65536
SEND, RECEIVE = -101, -102
MARKUP = "<img src=x onerror=alert(2)>"


class Clog2:
    def __init__(self, hosts):
        self.ranks = len(hosts)
        self.records = []
        self.ids = {}
        for rank, host in enumerate(hosts):
            for kind, number, place, name in (0, 0, rank, hosts[0]), (1, 1 + rank, 0, host):
                body = struct.pack(">5id20s", kind, number, place, rank, number, 0, name.encode())
                self.add(0, rank, 9, body)

    def add(self, time_s, rank, kind, body, thread=0):
        self.records.append((time_s, struct.pack(">d4i", time_s, 0, rank, thread, kind) + body))

    def state(self, name, rank, start_s, end_s, colour="", thread=0):
        if name not in self.ids:
            first = self.ids[name] = 600 + 2 * len(self.ids)
            self.add(0, 0, 2, struct.pack(">4i24s32s40s", first // 2, first, first + 1, 0,
                                          colour.encode(), name.encode(), b""))
        for time_s, step in (start_s, 0), (end_s, 1):
            self.add(time_s, rank, 5, struct.pack(">2i", self.ids[name] + step, 0), thread)

    def mark(self, rank, time_s, step):
        if "mark" not in self.ids:
            self.ids["mark"] = 5000
            self.add(0, 0, 3, struct.pack(">2i24s32s40s", 5000, 0, b"yellow", b"mark", b"step %d"))
        self.add(time_s, rank, 6, struct.pack(">3i28x", 5000, 0, step))

    def message(self, sender, receiver, send_s, receive_s, size, tag):
        self.add(send_s, sender, 7, struct.pack(">6i", SEND, 0, receiver, tag, size, 0))
        self.add(receive_s, receiver, 7, struct.pack(">6i", RECEIVE, 0, sender, tag, size, 0))

    def contents(self):
        blocks = [bytearray()]
        for _, record in sorted(self.records, key=lambda it: it[0]):
            if len(blocks[-1]) + len(record) + 24 > BLOCK_BYTES:
                blocks[-1] += struct.pack(">d4i", 0, 0, 0, 0, 1)
                blocks.append(bytearray())
            blocks[-1] += record
        blocks[-1] += struct.pack(">d4i", 1e8, 0, 0, 0, 0)
        settings = {
            "is_big_endian": "TRUE ", "is_finalzed": "TRUE ", "block_size": BLOCK_BYTES,
            "num_buffered_blocks": 128, "max_comm_world_size": self.ranks, "max_thread_count": 2,
            "known_eventID_start": 0, "user_eventID_start": 600, "known_solo_eventID_start": -10,
            "user_solo_eventID_start": 5000, "known_stateID_count": 300,
            "user_stateID_count": len(self.ids), "known_solo_eventID_count": 0,
            "user_solo_eventID_count": 1,
            "commtable_fptr": "\0".join(map(str, [0, 2**30, 1024 + len(blocks) * BLOCK_BYTES]))}
        preamble = "CLOG-02.44\0" + "".join(f"{key}=\0{it}\0" for key, it in settings.items())
        return (preamble.encode().ljust(1024, b"\0")
                + b"".join(block.ljust(BLOCK_BYTES, b"\0") for block in blocks) + bytes(4))


def known_trace():
    """As tests/browser/timeline.test.mjs describes it."""
    trace = Clog2(["left", "left", "right", "right"])
    for rank in range(4):
        trace.state("solve", rank, 0, 100, "SteelBlue3")
    for step in range(10):
        start_s = 10 * step
        send_s = start_s + (8.5 if step == 6 else 8)
        trace.state("MPI_Recv", 0, start_s + 1, send_s + 1, "green")
        trace.state("MPI_Send", 1, send_s, send_s + 0.5)
        trace.message(1, 0, send_s + 1e-6, send_s + 1 - 1e-6, 4096, tag=step)
        trace.mark(1, start_s + 4, step)
    for tick in range(10000):
        trace.state("long", 2, tick / 100 + 0.001, tick / 100 + 0.007, "red")
        trace.state("short", 2, tick / 100 + 0.007, tick / 100 + 0.009, "blue")
    for tick in range(2000):
        trace.message(2, 3, tick / 20 + 0.0005, tick / 20 + 0.02, 8, tag=99)
    trace.state(MARKUP, 3, 20, 40, "magenta", thread=1)
    return trace.contents()


def wide_trace():
    """As tests/browser/timeline-rows.test.mjs describes it."""
    trace = Clog2([f"n{rank // 100}" for rank in range(600)])
    for rank in range(600):
        for second in range(0, 100, 1 if rank < 128 else 20):
            trace.state("work", rank, second, second + 0.5, "red")
    trace.state("rest", 470, 71, 72, "blue")
    return trace.contents()
