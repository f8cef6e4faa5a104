/* The study of a job of which only its accounts are known: totals and averages, and no series.
 * Nothing here takes longer for a job of more nodes. */
#pragma once

#include "model/account.h"

struct study;

struct totals {
    const struct account *account;
    struct node node;    /* an even share of the allocation */
    double used_share;   /* of the nodes; 1 unless the steps show less */
    double busy_cores;   /* on each used node */
    bool may_be_threads; /* half the CPUs were busy, and nobody knows if those are whole cores */
};

/* Fills `totals`, and the diagnosis's figures of the whole job. -1 when out of memory. */
int totals_measure(struct study *study, struct totals *totals);
/* Whether the CPU time is that of one thread on each used node, with cores to spare. */
bool totals_look_serial(const struct totals *totals);
