"""Every call in the probe's table, with the peers and bytes of tests/programs/mpi/calls.c."""
import collections
import subprocess
import tempfile
import unittest

from mpi_support import ENV, NONE, EachMpi, watch

# Other tests make the first three, and the next two are never counted. The rest join other worlds.
NOT_MADE = {"Init_thread", "Abort", "Paused", "Pcontrol", "Type_free", "Comm_spawn",
            "Comm_spawn_multiple", "Comm_accept", "Comm_connect", "Comm_join"}
FOURTH_VERSION = {"Isendrecv", "Isendrecv_replace", "Comm_idup_with_info"}


class Calls(EachMpi):
    @classmethod
    def setUpClass(cls):
        cls.watched = watch(*cls.launch(3, "calls"), mode="plain")
        cls.ranks = cls.watched.processes

    def assert_ints(self, function, **expected):
        """Each call's bytes, in ints: one number for all ranks, or one for each."""
        for rank in self.ranks:
            profile = rank.profile(function)
            self.assertEqual({name: profile[name][1] / 4 for name in expected},
                             {name: ints[rank.rank] if isinstance(ints, tuple) else ints
                              for name, ints in expected.items()}, f"rank {rank.rank}")

    def test_the_table_agrees_with_mpi_h(self):
        result = subprocess.run(self.launch(1, "abi"), env=ENV, capture_output=True, text=True)
        self.assertEqual((result.returncode, result.stdout), (0, ""))

    def test_results_are_as_unmeasured(self):
        with tempfile.TemporaryDirectory() as folder:
            bare = subprocess.run(self.launch(3, "calls"), env=ENV, cwd=folder, capture_output=True,
                                  text=True, check=True, timeout=300)
        self.assertEqual(len(self.watched.lines), 3)
        self.assertEqual(self.watched.lines, sorted(bare.stdout.splitlines()))

    def test_identity(self):
        self.assertEqual([(rank.rank, rank.size, rank.library, rank.phase) for rank in self.ranks],
                         [(rank, 3, self.library, "finalized") for rank in range(3)])
        self.assertEqual(len({rank.key for rank in self.ranks} - {0}), 1)
        for rank in self.ranks:
            self.assertLess(rank.start_ns, rank.finalize_ns)

    def test_every_call_is_seen_once_and_from_the_program(self):
        for rank in self.ranks:
            unseen = {region.name[4:] for region in rank.regions} - set(rank.profile())
            self.assertEqual(unseen - NOT_MADE, FOURTH_VERSION if self.mpi == "openmpi" else set())
            self.assertEqual({site.object for site in rank.sites}, {str(self.program("calls"))})
            self.assertEqual({count for count, _ in rank.profile("collectives").values()}, {1})

    def test_a_short_run_keeps_its_whole_trace(self):
        for rank in self.ranks:
            self.assertEqual(rank.traced_calls,
                             sum(row.count for row in rank.rows if row.name != "Paused"))
            calls = rank.details("call")
            self.assertTrue(all(a.end_ns <= b.start_ns for a, b in zip(calls, calls[1:])))

    def test_every_message_has_both_ends(self):
        ends = {"send": [], "receive": []}
        for rank in self.ranks:
            for kind, found in ends.items():
                for event in rank.details(kind):
                    ranks = (rank.rank, event.peer) if kind == "send" else (event.peer, rank.rank)
                    found.append((event.tag, *ranks, event.bytes,
                                  rank.communicators[event.communicator].key))
        tags = [*range(1, 36), 19, *([50, 51, 52] if self.mpi == "mpich" else [])]
        self.assertEqual(sorted(ends["send"]), sorted(ends["receive"]))
        self.assertEqual(sorted(end[:4] for end in ends["send"]), sorted(
            [(tag, rank, (rank + 1) % 3, 4 * tag) for tag in tags for rank in range(3)]
            + [(40, 1, 0, 160)]))
        self.assertEqual(len({end[4] for end in ends["send"] if 24 <= end[0] <= 40}), 12)

    def test_every_request_ends_once(self):
        ends = {"send": ["sent"], "post": ["receive", "cancel"], "collective": ["joined"]}
        for rank in self.ranks:
            waiting = {}
            for event in (event for event in rank.events if getattr(event, "request", 0)):
                if event.kind in ends:
                    self.assertNotIn(event.request, waiting)
                    waiting[event.request] = event.kind
                else:
                    self.assertIn(event.kind, ends[waiting.pop(event.request)])
            self.assertEqual(waiting, {})
            self.assertEqual([event.call.place.function for event in rank.details("cancel")],
                             ["cancelled"])
            self.assertEqual([event.call.name for event in rank.details("receive")
                              if 13 <= event.tag <= 18],
                             ["Waitany", "Waitsome", "Testany", "Testsome", "Testall", "Test"])

    def test_pairs_and_sizes_are_those_of_the_trace(self):
        for rank in self.ranks:
            sent = rank.details("send") + rank.details("put") + rank.details("get")
            self.assertEqual({pair.to: (pair.messages, pair.bytes) for pair in rank.pairs}, {
                peer: (sum(event.peer == peer for event in sent),
                       sum(event.bytes for event in sent if event.peer == peer))
                for peer in {event.peer for event in sent}})
            self.assertEqual({row.size_class: row.count for row in rank.sizes
                              if not row.collective},
                             collections.Counter(event.bytes.bit_length() for event in sent))

    def test_bytes_of_messages(self):
        self.assert_ints("sends", Send=1, Bsend=2, Ssend=3, Rsend=4, Isend=5, Ibsend=6, Issend=7,
                         Irsend=8, Irecv=36, Sendrecv=9, Sendrecv_replace=10)
        self.assert_ints("wildcards", Recv=11, Irecv=12, Wait=0)
        self.assert_ints("nobody", Send=0, Recv=0, Sendrecv=0, Isend=0, Irecv=0, Mrecv=0)
        self.assert_ints("persistent", Send_init=0, Startall=19, Start=19, Recv_init=38)
        self.assert_ints("cancelled", Irecv=0)
        self.assert_ints("probes", Recv=20, Mrecv=21, Imrecv=22, Mprobe=0)
        self.assert_ints("types", Sendrecv=47)
        self.assert_ints("mistakes", Send=0, Bcast=0)

    def test_bytes_of_collectives(self):
        own = (1, 2, 3)
        for function, expected in {
            "collectives": dict(
                Barrier=0, Bcast=2, Reduce=3, Allreduce=4, Scan=5, Exscan=6, Reduce_scatter=6,
                Reduce_scatter_block=21, Gather=8, Gatherv=own, Scatter=(9, 27, 9),
                Scatterv=(1, 6, 3), Allgather=10, Allgatherv=own, Alltoall=33, Alltoallv=6,
                Alltoallw=6),
            "neighbours": dict(Neighbor_allgather=3, Neighbor_allgatherv=2, Neighbor_alltoall=10,
                               Neighbor_alltoallv=4, Neighbor_alltoallw=2),
        }.items():
            self.assert_ints(function, **expected,
                             **{"I" + name.lower(): ints for name, ints in expected.items()})
        self.assert_ints("in_place", Allreduce=4, Gather=8, Allgather=10, Allgatherv=own,
                         Alltoall=33, Alltoallv=6)
        self.assert_ints("between_groups", Bcast=(3, 3, 0), Gather=(5, 10, 5))
        if self.mpi == "mpich":
            self.assert_ints("fourth_version", Send=50, Irecv=50, Reduce_scatter=6)

    def test_members_agree_on_communicators_and_roots(self):
        members, roots = collections.defaultdict(dict), collections.defaultdict(set)
        for rank in self.ranks:
            for one in rank.communicators:
                self.assertNotIn((one.side, one.rank), members[one.key])
                members[one.key][one.side, one.rank] = (rank.rank, one.size + one.remote_size)
            for event in rank.details("collective"):
                roots[event.call.place.function, event.call.name].add(event.peer)
        for found in members.values():
            self.assertEqual({size for _, size in found.values()}, {len(found)})
        self.assertIn({(0, 0): (1, 3), (1, 0): (2, 3), (1, 1): (0, 3)}, members.values())
        self.assertEqual([roots["collectives", "Iscatterv"], roots["collectives", "Allreduce"],
                          roots["between_groups", "Bcast"], roots["between_groups", "Gather"]],
                         [{1}, {NONE}, {0, NONE}, {1}])

    def test_a_pause_keeps_only_the_time(self):
        for rank in self.ranks:
            self.assertEqual(rank.profile()["Paused"], (2, 0))

    def test_one_sided(self):
        self.assert_ints("one_sided", Put=1, Get=2, Accumulate=3, Get_accumulate=4, Fetch_and_op=1,
                         Rput=5, Rget=6, Raccumulate=7, Rget_accumulate=8, Compare_and_swap=1)
        for rank in self.ranks:
            self.assertEqual([event.call.name for event in rank.details("get")],
                             ["Get", "Get_accumulate", "Rget"])
            self.assertEqual({event.peer for event in rank.details("get") + rank.details("put")},
                             {(rank.rank + 1) % 3})

    def test_darshans_counters(self):
        expected = dict(COLL_OPENS=1, SYNCS=1, HINTS=2, VIEWS=1, MODE=9, RW_SWITCHES=1,
                        ACCESS1_ACCESS=400, ACCESS1_COUNT=26, ACCESS2_ACCESS=1200, ACCESS2_COUNT=2,
                        BYTES_READ=6400, BYTES_WRITTEN=6400)
        for verb in ("READ", "WRITE"):
            expected.update({f"INDEP_{verb}S": 3, f"COLL_{verb}S": 3, f"SPLIT_{verb}S": 3,
                             f"NB_{verb}S": 5, f"SIZE_{verb}_AGG_100_1K": 13,
                             f"SIZE_{verb}_AGG_1K_10K": 1})
        for rank in self.ranks:
            files = collections.defaultdict(dict)
            for counter in rank.counters:
                self.assertEqual(counter.rank, rank.rank)
                if counter.name.startswith("MPIIO_") and "_MAX_" not in counter.name:
                    files[counter.path.removeprefix(str(self.watched.dir))][counter.name[6:]] = (
                        counter.value)
            self.assertEqual(files, {"/all.data": expected,
                                     f"/own-{rank.rank}.data": dict(INDEP_OPENS=1, MODE=5)})


class OpenMpi(Calls, unittest.TestCase):
    mpi, library = "openmpi", "Open MPI"


class Mpich(Calls, unittest.TestCase):
    mpi, library = "mpich", "MPICH"
