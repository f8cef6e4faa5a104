/* Stands in for libFuzzer in the unit tests: gives a target each of the files that are named. */
#include <sys/stat.h>

#include "fuzz/fuzz.h"

int main(int argc, char **argv)
{
    require(argc > 1);
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "r");
        struct stat status;

        fprintf(stderr, "%s\n", argv[i]);
        require(file && fstat(fileno(file), &status) == 0);

        /* Not a byte to spare, so that a sanitizer sees a read past the end. */
        size_t size = (size_t)status.st_size;
        uint8_t *data = malloc(size ? size : 1);
        require(data && fread(data, 1, size, file) == size);
        fclose(file);
        LLVMFuzzerTestOneInput(data, size);
        free(data);
    }
    return 0;
}
