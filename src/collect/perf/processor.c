/* The kernel names the common events. Flops need raw codes, which have stayed the same from one
 * generation to the next; docs/measuring.md gives their names in the vendors' manuals. */
#include "collect/perf/processor.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "collect/perf/pmu.h"
#include "collect/scan.h"

/* The kernel's numbers for x86 vendors, and Arm's for implementers. */
enum {
    VENDOR_INTEL = 0,
    VENDOR_AMD = 2,
    IMPLEMENTER_ARM = 0x41,
    IMPLEMENTER_FUJITSU = 0x46,
};

/* FP_ARITH_INST_RETIRED counts a fused multiply-add twice. Widths of one weight share a counter. */
static const struct flop_event INTEL_FLOPS[MAX_FLOP_EVENTS] = {
    {"event=0xc7,umask=0x03", 1},  /* scalar */
    {"event=0xc7,umask=0x04", 2},  /* 128 bits double */
    {"event=0xc7,umask=0x18", 4},  /* 128 bits single, 256 bits double */
    {"event=0xc7,umask=0x60", 8},  /* 256 bits single, 512 bits double */
    {"event=0xc7,umask=0x80", 16}, /* 512 bits single */
};

/* The models of family 6 that have it. Haswell has no such event, and on Sandy Bridge and Ivy
 * Bridge the code means something else. */
static const unsigned char INTEL_MODELS[] = {
    0x3d, 0x47, 0x4f, 0x56,                   /* Broadwell */
    0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6, /* Skylake to Comet Lake; Cascade Lake */
    0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7, /* Ice Lake, Tiger Lake, Rocket Lake */
    0x8f, 0xcf, 0xad, 0xae,                   /* Sapphire, Emerald and Granite Rapids */
};

static unsigned long hex_after(const char *text, const char *key)
{
    const char *found = text ? strstr(text, key) : NULL;

    return found ? strtoul(found + strlen(key), NULL, 16) : ~0UL;
}

/* /proc/cpuinfo would take milliseconds on a large node. This is "...ven0002fam0019mod0001:...". */
static void find_x86_flops(struct processor *processor, struct root *root)
{
    const char *text = root_read(root, NULL, "sys/devices/system/cpu/modalias");
    /* The number runs on into the letters of "fam", which are two more hexadecimal digits. */
    unsigned long vendor = hex_after(text, ",ven") >> 8;
    unsigned long family = hex_after(text, "fam"), model = hex_after(text, "mod");

    if (vendor == VENDOR_INTEL && family == 6 && model <= 0xff &&
        memchr(INTEL_MODELS, (int)model, sizeof(INTEL_MODELS))) {
        memcpy(processor->flop_events, INTEL_FLOPS, sizeof(INTEL_FLOPS));
        processor->flop_event_count = ARRAY_LENGTH(INTEL_FLOPS);
    } else if (vendor == VENDOR_AMD && (family == 0x17 || family == 0x19 || family == 0x1a)) {
        /* It counts flops, not instructions. Only the first Zen splits them by precision. */
        bool is_first_zen = family == 0x17 && model < 0x30;
        processor->flop_events[processor->flop_event_count++] = (struct flop_event){
            is_first_zen ? "event=0x03,umask=0xff" : "event=0x03,umask=0x0f", 1};
        processor->has_fabric_dram_events =
            (family == 0x17 && model == 0x31) || (family == 0x19 && model < 0x10);
    }
}

/* FP_SCALE_OPS_SPEC counts SVE's operations for each 128 bits of the vector, and FP_FIXED_OPS_SPEC
 * all others. */
static void find_arm_flops(struct processor *processor, struct root *root)
{
    unsigned long identity = hex_after(
        root_read(root, NULL, "sys/devices/system/cpu/cpu0/regs/identification/midr_el1"), "0x");
    unsigned long implementer = identity >> 24 & 0xff, part = identity >> 4 & 0xfff;
    /* Neoverse V1, N2, V2, V3 and N3; A64FX. */
    bool has_events =
        (implementer == IMPLEMENTER_ARM &&
         (part == 0xd40 || part == 0xd49 || part == 0xd4f || part == 0xd84 || part == 0xd8e)) ||
        (implementer == IMPLEMENTER_FUJITSU && part == 1);

    if (!has_events)
        return;
    int64_t vector_bytes =
        scan_field(root_read(root, NULL, "proc/sys/abi/sve_default_vector_length"), 0);
    processor->flop_events[processor->flop_event_count++] = (struct flop_event){"event=0x80c1", 1};
    if (vector_bytes > 0)
        processor->flop_events[processor->flop_event_count++] =
            (struct flop_event){"event=0x80c0", (double)vector_bytes / 16};
}

/* A unit of cores lists the CPUs that it covers, unless it is x86's only one. */
static size_t find_units(struct processor *processor, const struct root *root)
{
    struct listing listing;
    size_t count = 0;

    listing_open(&listing, root, PMU_FOLDER);
    for (const char *name; (name = listing_next(&listing));)
        if (strcmp(name, "cpu") == 0 ||
            ((text_starts_with(name, "armv") || text_starts_with(name, "cpu_")) &&
             root_has(root, PMU_FOLDER "/%s/cpus", name)))
            count += scan_word(&name, "", processor->unit, sizeof(processor->unit));
    listing_close(&listing);
    return count;
}

void processor_find(struct processor *processor, struct root *root)
{
    *processor = (struct processor){0};

    size_t units = find_units(processor, root);
    if (units != 1) {
        processor->no_unit =
            units ? "the processor mixes kinds of cores" : "no hardware counters on this machine";
    } else if (text_starts_with(processor->unit, "armv")) {
        processor->cycles = "cpu_cycles";
        processor->instructions = "inst_retired";
        processor->cache_misses =
            root_has(root, PMU_FOLDER "/%s/events/ll_cache_miss_rd", processor->unit)
                ? "ll_cache_miss_rd"
                : "l2d_cache_refill";
        find_arm_flops(processor, root);
    } else {
        processor->cycles = "cpu-cycles";
        processor->instructions = "instructions";
        processor->cache_misses = "cache-misses";
        find_x86_flops(processor, root);
    }
}
