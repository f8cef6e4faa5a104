/* The counters of the modules that are listed and converted, but not analysed. */
#pragma once

#include "model/io_counters.h"

extern const struct counter_names darshan_h5f_names, darshan_h5d_names, darshan_pnetcdf_file_names,
    darshan_pnetcdf_var_names, darshan_bgq_names;
