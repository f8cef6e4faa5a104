#include "record/probe_view.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* 72 petabytes, or a year of cycles. */
#define LARGEST_COUNT (INT64_C(1) << 56)

static int64_t size_now(const struct probe_view *view)
{
    struct stat status;

    return fstat(view->fd, &status) == 0 ? status.st_size : 0;
}

void probe_view_unmap(struct probe_view *view)
{
    if (view->bytes)
        munmap(view->bytes, (size_t)view->size);
    view->bytes = NULL;
    view->size = 0;
}

static void remap(struct probe_view *view, int64_t size)
{
    void *bytes = MAP_FAILED;

    if (size >= (int64_t)sizeof(struct probe_header))
        bytes = view->bytes
                    ? mremap(view->bytes, (size_t)view->size, (size_t)size, MREMAP_MAYMOVE)
                    : mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, view->fd, 0);
    view->is_damaged |= size < view->size || (size > 0 && bytes == MAP_FAILED);
    if (bytes == MAP_FAILED) {
        probe_view_unmap(view);
        return;
    }
    view->bytes = bytes;
    view->size = size;
}

static void take_identity(struct probe_view *view, const struct probe_header *header)
{
    view->identity.started_ns = probe_view_count(view, header->started_ns / 1000) * 1000;
    memcpy(view->identity.program, header->program, sizeof(view->identity.program) - 1);
    view->clock = header->clock == PROBE_CYCLES ? PROBE_CYCLES : PROBE_MONOTONIC_NS;
    view->is_ready = true;
}

const struct probe_header *probe_view_refresh(struct probe_view *view)
{
    int64_t size = size_now(view);

    if (size != view->size)
        remap(view, size);
    const struct probe_header *header = (const struct probe_header *)view->bytes;
    if (!header)
        return NULL;
    uint64_t magic = PROBE_LOAD(header->magic);
    if (magic != PROBE_MAGIC || header->version != PROBE_VERSION) {
        view->is_damaged |= magic != 0 || view->is_ready;
        return NULL;
    }
    if (!view->is_ready)
        take_identity(view, header);
    int32_t rank = PROBE_LOAD(header->rank); /* MPI_Init corrects the launcher's word */
    view->identity.rank = rank >= 0 ? rank : IO_NO_RANK;
    return header;
}

void *probe_view_block(struct probe_view *view, int64_t link, int64_t bytes)
{
    if (link == 0)
        return NULL;
    bool is_sound = link >= (int64_t)sizeof(struct probe_header) && link % 8 == 0;
    if (is_sound && link <= view->size - bytes)
        return view->bytes + link;
    view->is_damaged |= !is_sound || link > size_now(view) - bytes;
    return NULL;
}

void *probe_view_next(struct probe_view *view, const void *block, int64_t link, int64_t bytes)
{
    if (link <= (const char *)block - view->bytes - bytes || link == 0)
        return probe_view_block(view, link, bytes);
    view->is_damaged = true;
    return NULL;
}

void *probe_view_first(struct probe_view *view, size_t head_offset, int64_t bytes)
{
    if (!probe_view_refresh(view))
        return NULL;
    int64_t link = PROBE_LOAD(*(const int64_t *)(view->bytes + head_offset));
    if (link > view->size - bytes && !probe_view_refresh(view))
        return NULL;
    return probe_view_block(view, link, bytes);
}

const char *probe_view_name(struct probe_view *view, int64_t link, char *out)
{
    const struct probe_file *file = probe_view_block(view, link, sizeof(*file) + 1);

    if (!file)
        return NULL;
    size_t room = (size_t)(view->bytes + view->size - file->name);
    if (memccpy(out, file->name, '\0', room < PROBE_NAME_BYTES ? room : PROBE_NAME_BYTES) &&
        (out[0] == '/' || out[0] == '<'))
        return out;
    view->is_damaged = true;
    return NULL;
}

int64_t probe_view_count(struct probe_view *view, int64_t count)
{
    if (count >= 0 && count <= LARGEST_COUNT)
        return count;
    view->is_damaged = true;
    return 0;
}

int64_t probe_view_sum(struct probe_view *view, int64_t sum, int64_t count)
{
    return probe_view_count(view, sum + probe_view_count(view, count));
}

struct probe_scale probe_view_scale(const struct probe_view *view,
                                    const struct probe_timeline *timeline)
{
    if (view->clock == PROBE_MONOTONIC_NS)
        return (struct probe_scale){timeline->anchor.monotonic_ns, timeline->anchor_s, 1e-9};
    return (struct probe_scale){timeline->anchor.cycles, timeline->anchor_s,
                                timeline->cycles_per_s > 0 ? 1 / timeline->cycles_per_s : 0};
}
