/* What the readers accept, with room to spare for the largest machines. docs/inputs.md states
 * these. */
#pragma once

enum {
    MAX_COLUMNS = 2000,       /* of a table; also the metrics of an archived job */
    MAX_NODES = 200000,       /* Fugaku has 158,976 */
    MAX_NODE_SERIES = 8192,   /* they are looked up one by one */
    MAX_VALUES = 500000000,   /* 4 GB of memory */
    MAX_NESTING = 32,         /* of JSON, and of folders */
    MAX_JSON_BYTES = 64 << 20 /* of a description, which is held whole */
};
