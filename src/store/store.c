#include "store/store.h"

int store_open(const char *path, struct job **job, struct error *error)
{
    (void)path, (void)job, (void)error;
    return 0;
}
