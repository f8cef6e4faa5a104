/* Without libcurl. The agent can still fill a spool, for `sonde import`. */
#include "agent/courier.h"

struct courier *courier_start(const struct courier_options *options, struct spool *spool,
                              struct error *error)
{
    (void)options, (void)spool;
    error_format(error, "this Sonde was built without libcurl, which --server needs");
    return NULL;
}

void courier_stop(struct courier *courier)
{
    (void)courier;
}

int courier_descriptor(const struct courier *courier)
{
    (void)courier;
    return -1;
}

void courier_take_answer(struct courier *courier, struct buffer *answer)
{
    (void)courier, (void)answer;
}
