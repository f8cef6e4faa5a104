/* Puts the probe between a program and its MPI library. The probe exports no MPI function, so a
 * program without MPI finds none. When a library turns up, at the start or by dlopen, the addresses
 * of its functions are replaced in the tables of the objects that call them. */
#pragma once

#include <stddef.h>

/* Looks at the objects that have been loaded since the last time. */
void mpi_attach(void);

/* In wrappers.c. NULL for an entry that does not exist. */
void *wrapper_of(unsigned entry);
const char *call_name(unsigned call);

/* In fortran.c: a function that notes its caller and goes on to `binding`. NULL if none is left. */
void *fortran_relay_to(void *binding);
