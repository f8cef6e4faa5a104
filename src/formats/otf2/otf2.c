/* Tells OTF2 archives: NAME.otf2, the anchor, with NAME.def and the folder NAME beside it. */
#include "formats/otf2/otf2.h"

#include <dirent.h>
#include <string.h>

#include "base/text.h"
#include "formats/format.h"
#include "formats/source.h"

#ifndef HAVE_OTF2
static const char no_library[] = "this Sonde was built without libotf2, which OTF2 traces need";

int otf2_read(const char *anchor, struct job *job, struct error *error)
{
    (void)anchor, (void)job;
    return error_set(error, "%s", no_library);
}

int otf2_write(const struct job *job, const char *path, struct error *error)
{
    (void)job, (void)path;
    return error_set(error, "%s", no_library);
}
#endif

static bool recognises(const char *start, size_t length)
{
    return length >= 7 && start[0] == 3 && memcmp(start + 2, "OTF2", 5) == 0;
}

static int read_anchor(struct source *source, struct job *job, struct error *error)
{
    if (!text_ends_with(source->path, OTF2_ANCHOR_SUFFIX))
        return error_set(error, "this is the anchor of an OTF2 trace, which must be a file named "
                                "NAME.otf2, beside NAME.def and the folder NAME");
    return otf2_read(source->path, job, error);
}

/* Gives the number of anchors, and the path of one. */
static size_t find_anchors(const char *folder, struct buffer *path)
{
    DIR *listing = opendir(folder);
    size_t count = 0;

    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_type != DT_DIR && text_ends_with(entry->d_name, OTF2_ANCHOR_SUFFIX) &&
            !count++)
            buffer_printf(path, "%s/%s", folder, entry->d_name);
    if (listing)
        closedir(listing);
    return count;
}

static bool recognises_folder(const char *folder)
{
    struct buffer path = {0};
    size_t count = find_anchors(folder, &path);

    buffer_release(&path);
    return count > 0;
}

static int read_folder(const char *folder, struct job *job, struct error *error)
{
    struct buffer path = {0};
    int status =
        find_anchors(folder, &path) == 1
            ? otf2_read(buffer_text(&path), job, error)
            : error_set(error, "the folder holds several OTF2 traces, such as %s; name one",
                        buffer_text(&path));

    buffer_release(&path);
    return status;
}

const struct format otf2_format = {
    .name = "otf2",
    .recognises = recognises,
    .read = read_anchor,
    .recognises_folder = recognises_folder,
    .read_folder = read_folder,
    .write = otf2_write,
    .needs_path = true,
};
