#include "model/comparison.h"

const char *finding_pair_id(const struct finding_pair *pair)
{
    return (pair->before ? pair->before : pair->after)->id;
}

const char *finding_pair_status(const struct finding_pair *pair)
{
    return !pair->before ? "new" : !pair->after ? "gone" : "stays";
}
