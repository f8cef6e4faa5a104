"""Real ClickHouse servers on loopback, for the tests and the benchmarks."""
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path
from typing import List, Optional

PROGRAM = shutil.which("clickhouse-server", path=f"{os.environ['PATH']}:/usr/sbin")
USER, PASSWORD = "guarded", "s3cret p@ss/word"

CONFIG = """<yandex>
  <logger><level>warning</level><log>{folder}/log</log></logger>
  <listen_host>127.0.0.1</listen_host>
  <listen_reuse_port>1</listen_reuse_port>
  <http_port>{port}</http_port>
  <path>{folder}/data/</path>
  <users_config>users.xml</users_config>
  <mark_cache_size>268435456</mark_cache_size>
</yandex>
"""
ACCESS = "<networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>"
USERS = f"""<yandex>
  <profiles><default>
    <fsync_metadata>0</fsync_metadata>
    <min_compress_block_size>4096</min_compress_block_size>
  </default></profiles>
  <quotas><default/></quotas>
  <users>
    <default><password/>{ACCESS}</default>
    <{USER}><password>{PASSWORD}</password>{ACCESS}</{USER}>
  </users>
</yandex>
"""


class Shard:
    def __init__(self, folder: Path) -> None:
        # This socket never listens. It keeps the port from other tests while the shard is down.
        self.holder = socket.socket()
        self.holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self.holder.bind(("127.0.0.1", 0))
        port = self.holder.getsockname()[1]
        self.folder, self.address = folder, f"127.0.0.1:{port}"
        self.process: Optional[subprocess.Popen[bytes]] = None
        folder.mkdir()
        (folder / "config.xml").write_text(CONFIG.format(folder=folder, port=port))
        (folder / "users.xml").write_text(USERS)

    def start(self) -> None:
        assert PROGRAM
        with open(self.folder / "output", "w") as output:
            self.process = subprocess.Popen(
                [PROGRAM, f"--config-file={self.folder}/config.xml"], cwd=self.folder,
                stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        deadline_s = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline_s:
            try:
                self.sql("SELECT 1")
                return
            except OSError:
                time.sleep(0.05)
        raise RuntimeError(f"ClickHouse did not start: {(self.folder / 'output').read_text()}")

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def sql(self, statement: str) -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.address}/", statement.encode(), timeout=120) as reply:
            return str(reply.read().decode())


class Shards:
    """A context in which the servers run, with their data under a folder."""

    def __init__(self, folder: Path, count: int = 2) -> None:
        self.all = [Shard(folder / f"shard{number}") for number in range(count)]

    def __enter__(self) -> "Shards":
        try:
            for shard in self.all:
                shard.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for shard in self.all:
            shard.kill()
            shard.holder.close()

    def url(self, database: str) -> str:
        return f"http://{','.join(shard.address for shard in self.all)}/{database}"

    def numbers(self, statement: str) -> List[int]:
        """Each shard's answer to a query for one number."""
        return [int(shard.sql(statement) or 0) for shard in self.all]

    def stored_bytes(self, database: str) -> int:
        return sum(self.numbers("SELECT sum(bytes_on_disk) FROM system.parts WHERE active "
                                f"AND database = '{database}'"))

    def cpu_s(self) -> float:
        stats = (Path(f"/proc/{shard.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
                 for shard in self.all if shard.process)
        return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")

    def peak_bytes(self) -> int:
        """Of the shard that needed the most memory."""
        return max(1024 * int(line.split()[1]) for shard in self.all if shard.process
                   for line in Path(f"/proc/{shard.process.pid}/status").read_text().splitlines()
                   if line.startswith("VmHWM"))
