#include "formats/cluster.h"

#include <string.h>

#include "base/array.h"
#include "base/hostlist.h"
#include "model/account.h"
#include "unit.h"

static struct error error;

static const char SLURM[] =
    "PartitionName=batch\n   AllowGroups=ALL AllocNodes=ALL\n   MaxTime=1-00:00:00\n"
    "   Nodes=n[01-03]\n   DefMemPerCPU=2000\n   TRES=cpu=96,mem=192G,node=3\n\n"
    "PartitionName=gpu MaxTime=UNLIMITED Nodes=g[1-2] TRES=cpu=64,mem=512G,node=2,gres/gpu=8\n"
    "NodeName=n01 CoresPerSocket=8\n   CPUTot=32\n   Gres=(null)\n   RealMemory=65536 Sockets=2\n"
    "   ThreadsPerCore=2 TmpDisk=0\n   Partitions=batch,all\n   Reason=was Sockets=9\n\n"
    "NodeName=g1 CoresPerSocket=16 CPUTot=32 Gres=gpu:a100:3(S:0,1),gpu:1,shard:8 "
    "RealMemory=262144 Sockets=2 ThreadsPerCore=1 Partitions=gpu,all\n";
static const char COCKPIT[] =
    "{\"name\": \"lab\", \"subClusters\": [{\"name\": \"main\", \"nodes\": \"n[01-99]\","
    "\"socketsPerNode\": 2, \"coresPerSocket\": 8, \"memoryBandwidth\": 100,"
    "\"flopRateSimd\": {\"unit\": {\"base\": \"F/s\", \"prefix\": \"T\"}, \"value\": 1.6}}]}";

static struct cluster merged(void)
{
    static const char *const texts[] = {
        "# edited\npartitions:\n- name: batch\n  memory: 60 GiB\n  fabric_link: 100 Gbit/s\n"
        "- name: \"odd: name\"\n  special: disk\n  time_limit: 30:00\n",
        SLURM, COCKPIT};
    struct cluster cluster = {0};

    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        assert_int_equal(cluster_read_text(texts[i], &cluster, &error), 1);
    return cluster;
}

static void test_sources_merge_and_edited_values_win(void **state)
{
    struct cluster cluster = merged();
    const struct partition *batch = cluster_partition(&cluster, "batch");
    const struct partition *gpu = cluster_partition(&cluster, "gpu");
    const struct partition *all = cluster_partition(&cluster, "all");

    (void)state;
    assert_string_equal(cluster.name, "lab");
    assert_string_equal(batch->node_list, "n[01-03]");
    assert_true(batch->node.cores == 16 && batch->node.threads_per_core == 2);
    assert_true(batch->node.memory_bytes == 60 * 0x1p30 && batch->time_limit_s == 86400);
    assert_near(batch->node.fabric_link_bytes_per_s, 12.5e9, 1);
    assert_near(batch->node.peak_flops, 1.6e12, 1);
    assert_true(gpu->node.gpus == 4 && isnan(gpu->node.peak_flops));
    assert_true(isnan(all->node.cores) && all->node.gpus == 0);
    assert_int_equal(cluster_special(&cluster, gpu), SPECIAL_GPU);
    assert_int_equal(cluster_special(&cluster, all), SPECIAL_NONE);
    cluster_release(&cluster);
}

static void test_the_written_form_reads_back(void **state)
{
    struct cluster cluster = merged(), again = {0};
    struct buffer first = {0}, second = {0};

    (void)state;
    cluster_write(&cluster, &first);
    assert_int_equal(cluster_read_text(first.data, &again, &error), 1);
    cluster_write(&again, &second);
    assert_string_equal(first.data, second.data);
    assert_non_null(strstr(first.data, "    memory: 60 GiB\n    peak_flops: 1600 Gflop/s\n"));
    assert_near(cluster_partition(&again, "odd: name")->time_limit_s, 1800, 0);
    cluster_release(&cluster);
    cluster_release(&again);
    buffer_release(&first);
    buffer_release(&second);
}

static void test_mistakes_name_their_line_and_change_nothing(void **state)
{
    static const char *const settings[] = {"core: 4",        "cores: 4.5",     "memory: 256",
                                           "net_link: 1 GB", "special: fpga",  "nodes: n[1-",
                                           "nodes: 64",      "time_limit: 24", "name: b"};
    struct cluster cluster = {0};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(settings); i++) {
        const char *text =
            arena_printf(&cluster.arena, "partitions:\n- name: a\n  %s\n", settings[i]);
        assert_int_equal(cluster_read_text(text, &cluster, &error), -1);
        assert_non_null(strstr(error.text, "line 3: "));
        assert_int_equal(cluster.partition_count, 0);
    }
    assert_int_equal(cluster_read_text("rules:\n", &cluster, &error), 0);
    cluster_release(&cluster);
}

static void test_agents_nodes_make_types(void **state)
{
    struct cluster_node nodes[] = {{.name = "n2"}, {.name = "n1"}, {.name = "g1"}};
    struct cluster cluster = {0};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(nodes); i++)
        nodes[i].hardware =
            hardware_of_node(&(struct node){.cores = 64,
                                            .gpus = i == 2 ? 4 : 0,
                                            .memory_total_bytes = (251.0 - (double)i) * 0x1p30});
    assert_int_equal(cluster_learn(&cluster, nodes, ARRAY_LENGTH(nodes), &error), 0);
    assert_int_equal(cluster.partition_count, 2);
    assert_string_equal(cluster.partitions[0].name, "64c-256g");
    assert_string_equal(cluster.partitions[0].node_list, "n[1-2]");
    assert_true(cluster.partitions[1].is_node_type);
    cluster_release(&cluster);
}

static void test_a_job_gets_its_share_of_the_peaks(void **state)
{
    struct cluster cluster = merged();
    struct account account;

    (void)state;
    account_clear(&account);
    account.partition = "batch";
    account.node_list = "n[01-02]";
    account.nodes = 2;
    account.cpus = 16;
    for (int elsewhere = 0; elsewhere < 2; elsewhere++) {
        struct job *job = job_create();
        account.cluster = elsewhere ? "other" : "lab";
        assert_int_equal(account_describe(&account, job, &error), 0);
        job->nodes[1]->peak_flops = 7;
        cluster_describe_job(&cluster, job);
        assert_near(job_cores(job), elsewhere ? 16 : 8, 0);
        assert_true(elsewhere ? isnan(job->nodes[0]->peak_flops)
                              : job->nodes[0]->peak_flops == 0.4e12);
        assert_near(job->nodes[1]->peak_flops, 7, 0);
        job_destroy(job);
    }
    cluster_release(&cluster);
}

static void test_lists_are_searched_without_expanding_them(void **state)
{
    static const char list[] = "r[1-2]n[08-10,7],login,x[9-11]b";
    static const char *const others[] = {"r1n8",   "r3n08", "r1n07", "log",
                                         "login2", "x09b",  "x9",    ""};
    struct buffer names = {0};
    char first[HOSTLIST_MAX_NAME_BYTES];

    (void)state;
    assert_int_equal(hostlist_count(list), hostlist_expand(&names, list));
    for (const char *name = names.data; name < names.data + names.length; name += strlen(name) + 1)
        assert_true(hostlist_holds(list, name));
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
        assert_false(hostlist_holds(list, others[i]));
    assert_true(hostlist_first(list, first));
    assert_string_equal(first, "r1n08");
    assert_int_equal(hostlist_count("n[1-"), -1);
    assert_int_equal(hostlist_count("n[1-9999][1-9999]"), -1);
    buffer_release(&names);
}

static void test_the_only_kind_of_node_needs_no_list(void **state)
{
    struct cluster cluster = {0};

    (void)state;
    cluster_read_text("partitions:\n- name: work\n- {name: main, node_type: true, cores: 20}",
                      &cluster, &error);
    assert_near(cluster_partition(&cluster, "work")->node.cores, 20, 0);
    cluster_release(&cluster);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sources_merge_and_edited_values_win),
        cmocka_unit_test(test_the_written_form_reads_back),
        cmocka_unit_test(test_mistakes_name_their_line_and_change_nothing),
        cmocka_unit_test(test_the_only_kind_of_node_needs_no_list),
        cmocka_unit_test(test_agents_nodes_make_types),
        cmocka_unit_test(test_a_job_gets_its_share_of_the_peaks),
        cmocka_unit_test(test_lists_are_searched_without_expanding_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
