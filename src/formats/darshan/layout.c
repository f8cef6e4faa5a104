#include "formats/darshan/layout.h"

#include <endian.h>
#include <string.h>

#include "base/array.h"
#include "formats/darshan/other_counters.h"

const struct darshan_module_layout darshan_modules[DARSHAN_SLOTS] = {
    [0] = {.name = "NULL"},
    [DARSHAN_POSIX] = {"POSIX", DARSHAN_COUNTERS, 1, 4, 0, &io_module_names[IO_POSIX]},
    [DARSHAN_MPIIO] = {"MPI-IO", DARSHAN_COUNTERS, 1, 3, 0, &io_module_names[IO_MPIIO]},
    [DARSHAN_H5F] = {"H5F", DARSHAN_COUNTERS, 3, 3, 0, &darshan_h5f_names},
    [DARSHAN_H5D] = {"H5D", DARSHAN_COUNTERS, 1, 2, 2, &darshan_h5d_names},
    [DARSHAN_PNETCDF_FILE] = {"PNETCDF_FILE", DARSHAN_COUNTERS, 3, 3, 0,
                              &darshan_pnetcdf_file_names},
    [DARSHAN_PNETCDF_VAR] = {"PNETCDF_VAR", DARSHAN_COUNTERS, 1, 1, 1, &darshan_pnetcdf_var_names},
    [DARSHAN_BGQ] = {"BG/Q", DARSHAN_COUNTERS, 2, 2, 0, &darshan_bgq_names},
    [DARSHAN_LUSTRE] = {"LUSTRE", DARSHAN_STRIPES, 1, 2, 0, NULL},
    [DARSHAN_STDIO] = {"STDIO", DARSHAN_COUNTERS, 1, 2, 0, &io_module_names[IO_STDIO]},
    [DARSHAN_DXT_POSIX] = {"DXT_POSIX", DARSHAN_TRACE, 1, 2, 0, NULL},
    [DARSHAN_DXT_MPIIO] = {"DXT_MPIIO", DARSHAN_TRACE, 1, 3, 0, NULL},
    [DARSHAN_MDHIM] = {.name = "MDHIM"},
    [DARSHAN_APXC] = {.name = "APXC"},
    [DARSHAN_APMPI] = {.name = "APMPI"},
    [DARSHAN_HEATMAP] = {"HEATMAP", DARSHAN_HEAT, 1, 1, 0, NULL},
    [DARSHAN_DFS] = {.name = "DFS"},
    [DARSHAN_DAOS] = {.name = "DAOS"},
};

const enum darshan_module darshan_counter_modules[IO_MODULE_COUNT] = {
    [IO_POSIX] = DARSHAN_POSIX, [IO_MPIIO] = DARSHAN_MPIIO, [IO_STDIO] = DARSHAN_STDIO};

const char *const darshan_heat_names[IO_MODULE_COUNT] = {
    [IO_POSIX] = "heatmap:POSIX", [IO_MPIIO] = "heatmap:MPIIO", [IO_STDIO] = "heatmap:STDIO"};

enum io_module darshan_interface(enum darshan_module module)
{
    enum io_module interface = 0;

    while (interface < IO_MODULE_COUNT && darshan_counter_modules[interface] != module)
        interface++;
    return interface;
}

static void mix(uint64_t state[3])
{
    static const unsigned shifts[][3] = {{43, 9, 8}, {38, 23, 5}, {35, 49, 11}, {12, 18, 22}};

    for (size_t i = 0; i < ARRAY_LENGTH(shifts); i++) {
        state[0] = (state[0] - state[1] - state[2]) ^ (state[2] >> shifts[i][0]);
        state[1] = (state[1] - state[2] - state[0]) ^ (state[0] << shifts[i][1]);
        state[2] = (state[2] - state[0] - state[1]) ^ (state[1] >> shifts[i][2]);
    }
}

/* The hash is Bob Jenkins' lookup8, with a seed of 0. */
uint64_t darshan_record_id(const char *name)
{
    uint64_t state[3] = {0, 0, 0x9e3779b97f4a7c13};
    size_t length = strlen(name);

    for (size_t at = 0; at <= length; at += sizeof(state)) {
        uint64_t words[3] = {0};
        size_t left = length - at;
        memcpy(words, name + at, left < sizeof(words) ? left : sizeof(words));
        state[0] += le64toh(words[0]);
        state[1] += le64toh(words[1]);
        state[2] += left < sizeof(words) ? (le64toh(words[2]) << 8) + length : le64toh(words[2]);
        mix(state);
    }
    return state[2];
}
