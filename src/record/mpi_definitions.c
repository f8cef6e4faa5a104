#include "record/mpi_definitions.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/mpi/codec.h"

static uint32_t fingerprint(const struct mpi_region *region)
{
    const char *const texts[] = {region->name, region->colour, region->format};
    uint32_t checksum = region->role;

    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        if (texts[i])
            checksum = bytes_checksum(
                checksum, (struct bytes){(const uint8_t *)texts[i], strlen(texts[i]) + 1, false});
    return checksum | UINT32_C(1) << 31;
}

void mpi_definitions_add_region(struct mpi_definitions *written,
                                const struct probe_mpi_definitions *known, int32_t region)
{
    const struct probe_mpi_region *described = &known->regions[region];
    uint32_t print = fingerprint(&described->region);

    while (written->region_count <= (size_t)region) {
        if (!ARRAY_APPEND(written->region_prints, written->region_count)) {
            written->out->failed = true;
            return;
        }
    }
    if (written->region_prints[region] == print)
        return;
    written->region_prints[region] = print;
    mpi_put_region(written->out, &(struct mpi_region_entry){
                                     .index = region,
                                     .state_id = described->id == PROBE_MPI_NO_ID ? MPI_NO_STATE_ID
                                                                                  : described->id,
                                     .region = described->region});
}

static int32_t find_object(struct mpi_definitions *written, const char *path)
{
    if (!path || !path[0])
        return MPI_NONE;
    for (size_t i = 0; i < written->object_count; i++)
        if (strcmp(written->objects[i], path) == 0)
            return (int32_t)i;

    const char **object = ARRAY_APPEND(written->objects, written->object_count);
    if (!object)
        return MPI_NONE;
    *object = path;
    mpi_put_object(written->out,
                   &(struct mpi_object_entry){path, stamp_take(path, written->loaded_unix_ns)});
    return (int32_t)written->object_count - 1;
}

void mpi_definitions_update(struct mpi_definitions *written,
                            const struct probe_mpi_definitions *known)
{
    for (; written->site_count < known->site_count; written->site_count++) {
        const struct mpi_site *site = &known->sites[written->site_count];
        mpi_put_site(written->out,
                     &(struct mpi_site_entry){find_object(written, site->object), site->offset});
    }
    /* One rank may describe a state that only the others use. */
    for (size_t i = 0; i < known->region_count; i++)
        if (!mpi_region_is_call(&known->regions[i].region))
            mpi_definitions_add_region(written, known, (int32_t)i);
}

void mpi_definitions_add_communicators(struct mpi_definitions *written,
                                       const struct probe_mpi_definitions *known)
{
    while (written->communicator_count < known->communicator_count) {
        const struct probe_mpi_communicator *own =
            &known->communicators[written->communicator_count++];
        int32_t first_side_count = !own->remote_size ? 0 : own->side ? own->remote_size : own->size;
        mpi_put_membership(written->out,
                           &(struct mpi_membership){
                               .key = own->key,
                               .size = own->size + own->remote_size,
                               .first_side_count = first_side_count,
                               .place = own->rank + (own->side ? first_side_count : 0),
                           });
    }
}

void mpi_definitions_release(struct mpi_definitions *written)
{
    free(written->region_prints);
    free(written->objects);
}
