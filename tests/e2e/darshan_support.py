"""Darshan logs of any format, byte order and compression, made from the format's description."""
import bz2
import struct
import zlib

ZLIB, BZIP2, NONE = range(3)
COMPRESS = {ZLIB: zlib.compress, BZIP2: bz2.compress, NONE: bytes}
NEWEST = ["NULL", "POSIX", "MPI-IO", "H5F", "H5D", "PNETCDF_FILE", "PNETCDF_VAR", "BG/Q", "LUSTRE",
          "STDIO", "DXT_POSIX", "DXT_MPIIO", "MDHIM", "APXC", "APMPI", "HEATMAP", "DFS", "DAOS"]
LATER = {"3.00": ("H5D", "PNETCDF_VAR"), "3.10": ("H5D", "PNETCDF_VAR"),
         "3.20": ("PNETCDF_VAR",), "3.21": ("PNETCDF_VAR",), "3.41": ()}
HEAT_IDS = {"POSIX": 16592106915301738621, "MPIIO": 3668870418325792824,
            "STDIO": 3989511027826779520}
START = 1700000000


class Log:
    """Each record becomes a compressed stream of its own, as each rank's records do."""

    def __init__(self, version="3.41", order="<", compression=ZLIB, ranks=2, seconds=100,
                 text="./app -n 1 \next4\t/\nlustre\t/scratch"):
        self.version, self.order, self.compression = version, order, compression
        self.ranks, self.seconds, self.text = ranks, seconds, text
        self.names, self.modules, self.versions, self.partial = {}, {}, {}, []

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def stored(self, module, version, data):
        self.modules.setdefault(module, []).append(data)
        self.versions[module] = version
        return self

    def add(self, module, version, name, rank, body, record_id=None):
        record_id = self.names.setdefault(name, record_id or 1000 + len(self.names))
        data = self.pack("Qq", record_id, rank) + body
        return self.stored(module, version, COMPRESS[self.compression](data))

    def counters(self, module, version, name, rank, integers, doubles):
        body = self.pack(f"{len(integers)}q{len(doubles)}d", *integers, *doubles)
        return self.add(module, version, name, rank, body)

    def posix(self, name, rank=0, read=0, written=0, write_s=0.0, last_byte=0):
        integers, doubles = [0] * 69, [0.0] * 17
        integers[0], integers[3], integers[4] = 1, read > 0, written > 0
        integers[14], integers[15], integers[17], doubles[9] = read, written, last_byte, write_s
        return self.counters("POSIX", 4, name, rank, integers, doubles)

    def heat(self, interface, rank, bin_s, written, read=None):
        bins = [*written, *(read or [0] * len(written))]
        body = self.pack(f"dq16x{len(bins)}q", bin_s, len(written), *bins)
        return self.add("HEATMAP", 1, f"heatmap:{interface}", rank, body, HEAT_IDS[interface])

    def trace(self, name, rank, writes, reads=(), module="DXT_POSIX", version=1):
        """A segment is offset, length, start and end, and in the newest versions a thread."""
        body = self.pack("q64sqq", 0, b"n01", len(writes), len(reads))
        for segment in [*writes, *reads]:
            body += self.pack("qqddQ"[:len(segment)], *segment)
        return self.add(module, version, name, rank, body)

    def stripes(self, name, *components):
        """A component is stripe size, pattern, flags, start, end, pool and targets."""
        targets = [target for component in components for target in component[-1]]
        body = self.pack("qq", len(components), len(targets))
        for size, pattern, flags, start, end, pool, own in components:
            body += self.pack("7q16s", size, len(own), pattern, flags, start, end, 0, pool)
        return self.add("LUSTRE", 2, name, -1, body + self.pack(f"{len(targets)}q", *targets))

    def job_region(self):
        end = START + self.seconds
        times = (START, 0, end, 0) if self.version == "3.41" else (START, end - 1)
        return self.pack(f"{len(times) + 3}q1024s", 501, *times, self.ranks, 81,
                         b"lib_ver=3.5.0\nh=a=b\n") + self.text.encode()

    def names_region(self):
        data = b""
        for name, record_id in self.names.items():
            text = name.encode()
            data += self.pack("Q", record_id)
            data += self.pack("I", len(text)) + text if self.version == "3.00" else text + b"\0"
        return data

    def bytes(self):
        wide = self.version == "3.41"
        slots = [name for name in NEWEST if name not in LATER[self.version]]
        slots = (slots + [None] * 64)[:64 if wide else 16]
        compress = COMPRESS[self.compression]
        body, extents = compress(self.job_region()), []
        for region in [compress(self.names_region()),
                       *(b"".join(self.modules.get(name, [])) for name in slots)]:
            extents += [(1328 if wide else 360) + len(body) if region else 0, len(region)]
            body += region
        partial = sum(1 << slots.index(name) for name in self.partial)
        return self.pack(f"8sqB{'7xQ' if wide else '3xI'}{len(extents)}Q{len(slots)}I",
                         self.version.encode(), 6567223, self.compression, partial, *extents,
                         *(self.versions.get(name, 0) for name in slots)) + body


def data_lines(text):
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def values_of(text, module="POSIX"):
    """The base listing as {(file, rank): {counter: value}}."""
    records = {}
    for line in data_lines(text):
        own, rank, _, counter, value, name, _, _ = line.split("\t")
        if own == module:
            records.setdefault((name, int(rank)), {})[counter] = value
    return records
