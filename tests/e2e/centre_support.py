"""A made-up centre, with faults planted where the tests of its pages look for them."""
from server_support import block, note, sender

DAY_S = 86400
START_S = 1767225600  # 2026-01-01, at midnight
HOSTILE = "<img src=x onerror=alert(1)>\u202e'&"
GIGABIT = 125e6
DESCRIPTION = """cluster: lab
partitions:
  - {name: batch, nodes: "n[1-4]", cores: 4, memory: 16 GB, peak_flops: 400 Gflop/s,
     net_link: 1 Gbit/s}
  - {name: gpu, nodes: "g[1-2]", cores: 4, memory: 16 GB, gpus: 2}
"""
COLUMNS = {"job_id": "", "cluster": "lab", "partition": "batch", "user": "alice", "name": "sim",
           "account": "physics", "start": START_S, "duration_s": 3600, "state": "completed",
           "nodes": 1, "cores": 4, "gpus": 0, "shared": 0, "node_list": "", "cpu_user": "",
           "gpu_util": "", "flops": "", "io_write": ""}


def job_table(jobs):
    """A table of jobs, each a dictionary of what sets it apart."""
    rows = [COLUMNS, *({**COLUMNS, **job}.values() for job in jobs)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def history():
    """Ten days on which 12 jobs run from 06:00 to midnight, and one all the time. Job 100 writes
    a thousand times as much as the others, and job 101 is idle. Of bob's 12 jobs in the GPU
    partition, 900 to 903 leave their two GPUs unused for 1 to 4 hours."""
    jobs = [{"job_id": 100 + 12 * day + place, "start": START_S + day * DAY_S + 6 * 3600,
             "duration_s": 18 * 3600, "cpu_user": 99, "flops": 2e10 * (1 + place), "io_write": 1e5}
            for day in range(10) for place in range(12)]
    jobs[0].update(io_write=1e8, name=HOSTILE)
    jobs[1].update(cpu_user=10, user=HOSTILE, account=HOSTILE)
    jobs.append({"job_id": 99, "duration_s": 10 * DAY_S})
    jobs += [{"job_id": 900 + place, "partition": "gpu", "user": "bob", "account": "vision",
              "start": START_S + DAY_S // 2, "duration_s": 3600 * (1 + place), "gpus": 2,
              "cpu_user": 95, "gpu_util": 0 if place < 4 else 90} for place in range(12)]
    return job_table(jobs)


def node_batches(node, start_s, minutes, **gauges):
    """A node's own stream, a batch a minute. Each gauge is a function of the minute, and its
    cores are half busy."""
    batches = []
    for minute in range(minutes):
        times_s = range(60 * minute + (20 if minute else 0), 60 * minute + 61, 20)
        columns = {name: [value(minute)] * len(times_s) for name, value in gauges.items()}
        batches.append(
            sender(node)
            + block("", start_s, times_s, cpu_user=[50 * it for it in times_s], **columns)
            + note(source="agent", cores=4.0, memory_total_bytes=16e9, as_of_unix_s=float(start_s)))
    return batches


def shared_job(job, start_s, user, flops):
    """Ten minutes on the nodes that `flops` names, each at its rate."""
    times_s = range(0, 601, 20)
    return b"".join(
        sender(node) + block(job, start_s, times_s, cpu_user=[100 * it for it in times_s],
                             flops=[rate] * len(times_s))
        + note(source="agent", id=job, user=user, start_unix_s=float(start_s), cores=4.0,
               duration_s=600.0, state="unknown", ended=1, as_of_unix_s=start_s + 600.0)
        for node, rate in flops.items())


def measured_hour(start_s):
    """Six jobs in a row on n1 to n4, in which n3 is slow, and n1 once. From minute 25 to 28,
    during job 3, n2 fills its link and writes to Lustre."""
    def burst(node, level):
        return lambda minute: level if node == "n2" and 25 <= minute < 28 else 1e6

    nodes = ["n1", "n2", "n3", "n4"]
    batches = [batch for node in nodes for batch in node_batches(
        node, start_s, 60, net_send=burst(node, 0.96 * GIGABIT), lustre_write=burst(node, 5e8))]
    for place in range(6):
        slow = "n1" if place == 5 else "n3"
        user = "bob" if place % 2 else "alice"
        batches.append(shared_job(str(place + 1), start_s + 600 * place, user,
                                  {node: 6e10 if node == slow else 1e11 for node in nodes}))
    return batches
