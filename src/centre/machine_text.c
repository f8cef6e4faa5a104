/* `sonde cluster`: a description in the form that people edit, and that `sonde import` reads. */
#include <string.h>

#include "centre/machines.h"
#include "centre/question.h"

static int write_one(struct centre *centre, const char *name, FILE *out, struct error *error)
{
    const struct machine *machine = machines_find(centre, name, error);

    if (!machine)
        return -1;
    if (machine->yaml.length)
        fputs(machine->yaml.data, out);
    else
        fputs("# Nothing is known yet. `sonde import` reads this form, scontrol's and "
              "cluster.json.\npartitions: []\n",
              out);
    return 0;
}

static int answer(struct centre *centre, const struct filter *filter, FILE *out,
                  struct error *error)
{
    struct buffer names = {0};

    if (filter->texts[PARAMETER_CLUSTER])
        return write_one(centre, filter_name(filter, PARAMETER_CLUSTER), out, error);
    int status = machines_list(centre, &names, error);
    if (status == 0 && !names.length)
        status = write_one(centre, "", out, error);
    for (size_t at = 0; status == 0 && at < names.length; at += strlen(names.data + at) + 1) {
        fputs(at ? "---\n" : "", out);
        status = write_one(centre, names.data + at, out, error);
    }
    buffer_release(&names);
    return status;
}

const struct question cluster_question = {
    .name = "cluster",
    .help =
        "Prints what is known of each cluster's partitions and nodes, as YAML. To change that, "
        "edit one cluster's and import it: what it says counts for more than any other source.\v"
        "Example:\n  sonde cluster --db centre.db --cluster lab > lab.yaml\n"
        "  sonde import --db centre.db lab.yaml",
    .parameters = PARAMETER_BIT(CLUSTER),
    .answer = answer,
};
