"""For tests of the agent: made-up nodes, a server that does as it is told, and the agent itself."""
import contextlib
import http.server
import os
import shutil
import signal
import socket
import subprocess
import threading
from pathlib import Path

from batches import Batches
from hosts import wait_until
from support import SONDE, SOURCE, SondeTest

SCOPE = "sys/fs/cgroup/system.slice/slurmstepd.scope"
QUICK = ("--interval", "20ms", "--send-every", "100ms")
MB = 1 << 20


def put(path, text):
    """Overwrites in place and at once, as the agent keeps files open."""
    path.parent.mkdir(parents=True, exist_ok=True)
    data = text.encode()
    with open(os.open(path, os.O_WRONLY | os.O_CREAT), "wb", 0) as file:
        file.write(data.ljust(os.fstat(file.fileno()).st_size, b"\n"))


class Node:
    """A root with eight cores of two threads each, whose files hold what a test writes."""

    def __init__(self, path):
        self.path = path
        self.put({"proc/sys/kernel/hostname": "n1.example.org\n",
                  "proc/sys/kernel/random/boot_id": "first-boot\n",
                  "proc/stat": "cpu  100 0 50 1000 10 0 0 0 0 0\n",
                  "proc/meminfo": "MemTotal: 67108864 kB\nMemAvailable: 60000000 kB\n"
                                  "AnonPages: 1048576 kB\nShmem: 0 kB\n",
                  "etc/slurm/slurm.conf": "# ClusterName=old\ninclude site.conf\n",
                  "etc/slurm/site.conf": "  clustername=Lab # since May\n",
                  "sys/fs/cgroup/cgroup.controllers": "cpu memory\n",
                  "sys/devices/system/cpu/online": "0-15\n"})
        for cpu in range(16):
            self.put({"thread_siblings_list": f"{cpu % 8},{cpu % 8 + 8}\n",
                      "core_siblings_list": "0-15\n"}, f"sys/devices/system/cpu/cpu{cpu}/topology")

    def put(self, files, folder=""):
        for name, text in files.items():
            put(self.path / folder / name, text)

    def process(self, pid, environment=(), name="app", title="", uid=0, ticks=0, written=0, read=0,
                dirtied=0):
        numbers = [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, ticks, 0, 0, 0, 20, 0, 1, 0, pid] + [0] * 30
        self.put({"stat": f"{pid} ({name}) S {' '.join(map(str, numbers))}\n",
                  "status": f"Uid:\t{uid}\t{uid}\nRssAnon:\t 8192 kB\nRssShmem:\t 0 kB\n",
                  "io": f"rchar: {read}\nwchar: {written}\nread_bytes: 0\nwrite_bytes: {dirtied}\n",
                  "cmdline": title + "\0",
                  "environ": "".join(f"{key}={value}\0"
                                     for key, value in dict(environment).items())}, f"proc/{pid}")

    def cgroup(self, folder, files):
        """Makes it appear whole."""
        for name, text in files.items():
            put(self.path / "draft" / name, text)
        (self.path / folder).parent.mkdir(parents=True, exist_ok=True)
        (self.path / "draft").rename(self.path / folder)

    def remove(self, folder):
        (self.path / folder).rename(self.path / "removed")
        shutil.rmtree(self.path / "removed")

    def job(self, job, cpus="0,8", user_s=0, memory_mb=100, **environment):
        """A job of cgroup v2 with one process."""
        self.process(1000 + job, {"SLURM_JOB_ID": job, **environment})
        self.cgroup(f"{SCOPE}/job_{job}", {
            **usage(user_s, memory_mb), "cpuset.cpus.effective": cpus, "cgroup.procs": "",
            "memory.max": f"{4096 * MB}\n", "memory.events": "oom 0\noom_kill 0\n",
            "step_0/user/task_0/cgroup.procs": f"{1000 + job}\n"})

    def use(self, job, user_s, memory_mb=100):
        self.put(usage(user_s, memory_mb), f"{SCOPE}/job_{job}")

    def end(self, job):
        self.remove(f"{SCOPE}/job_{job}")


def usage(user_s, memory_mb):
    return {"cpu.stat": f"usage_usec {round(user_s * 1e6)}\nsystem_usec 0\n",
            "memory.stat": f"anon {memory_mb * MB}\nfile {900 * MB}\nshmem 0\n"
                           "pgfault 10\npgmajfault 1\n"}


class LiveNode(Node):
    """This machine, but for its cgroups."""

    def __init__(self, path):
        self.path = path
        (path / "sys/fs/cgroup").mkdir(parents=True)
        for shared in ("proc", "sys/devices", "sys/class"):
            (path / shared).symlink_to(Path("/", shared))


class Server(http.server.ThreadingHTTPServer):
    """Stores bodies while `status` is 200. Until start(), it refuses connections."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.tls = tls
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.status, self.answer, self.headers = 200, "", {}
        self.requests, self.bodies = [], []
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.thread = threading.Thread(target=self.serve_forever, args=(0.01,))

    def start(self):
        self.server_activate()
        if self.tls:
            self.socket = self.tls.wrap_socket(self.socket, server_side=True)
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.may_answer.set()
        if self.thread.is_alive():
            self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Agents are killed in mid-request."""

    def batches(self):
        """As a real server has them: a body that comes twice is stored once."""
        return Batches(dict.fromkeys(list(self.bodies)))


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server, length = self.server, int(self.headers["Content-Length"])
        body, status = self.rfile.read(length), server.status
        if len(body) < length:
            return self.connection.shutdown(socket.SHUT_RDWR)
        server.requests.append((self.path, self.headers["Authorization"], status))
        if status == 200:
            server.bodies.append(body)
        server.may_answer.wait()
        answer = server.answer.encode()
        self.send_response(status)
        for name, value in {**server.headers, "Content-Length": len(answer)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


class AgentTest(SondeTest):
    def setUp(self):
        super().setUp()
        self.node = Node(self.dir / "root")
        self.spool = self.dir / "spool"
        self.log_file = self.dir / "agent.log"

    def server(self, **options):
        return self.enterContext(Server(**options))

    def start_agent(self, *options, env=None, pace=QUICK, wrapper=()):
        """Returns once the agent has looked for jobs, so that those made later are new to it."""
        greetings = self.log().count(", with ")
        with open(self.log_file, "a") as log:
            agent = subprocess.Popen(
                [*wrapper, SONDE, "agent", "--spool", self.spool, "--root", self.node.path, *pace,
                 *options], stdin=subprocess.DEVNULL, stderr=log, env={**self.env, **(env or {})})
        self.addCleanup(agent.wait)
        self.addCleanup(agent.kill)
        self.wait(lambda: self.log().count(", with ") > greetings, "the agent's start")
        return agent

    def stop(self, agent):
        agent.send_signal(signal.SIGTERM)
        self.assertEqual(agent.wait(30), 0, self.log())

    def log(self):
        return self.log_file.read_text() if self.log_file.exists() else ""

    def spooled(self):
        bodies = []
        for path in sorted(self.spool.glob("*.batch")):
            with contextlib.suppress(FileNotFoundError):
                bodies.append(path.read_bytes())
        return Batches(bodies, may_be_torn=True)

    def wait(self, condition, what):
        try:
            return wait_until(condition, what, 30)
        except TimeoutError as error:
            self.fail(f"{error}\n{self.log()}")

    def wait_for_value(self, job, metric, value, source=None):
        self.wait(lambda: (source or self.spooled)().last(str(job), metric) == value,
                  f"{metric} of {value} in job {job}")


def hook_for(spool, folder):
    """A copy of Slurm's hook, edited as a site with another spool would."""
    hook = folder / "sonde-hook"
    hook.write_text((SOURCE / "packaging/slurm/sonde-hook").read_text()
                    .replace("spool=/var/spool/sonde-hooks", f"spool={spool}"))
    hook.chmod(0o755)
    return hook
