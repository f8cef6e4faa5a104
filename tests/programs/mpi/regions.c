/* Marks regions with sonde.h. It is also compiled as C++, and as C89. */
#include <sonde.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    char name[16];
    int i;

    sonde_begin("outer");
    for (i = 0; i < 4; i++) {
        sprintf(name, "step %d", i % 2);
        sonde_begin(name);
        usleep(5000);
        sonde_end(name);
    }
    sonde_end("never begun");
    sonde_begin(NULL);
    sonde_end("outer");
    puts("done");
    return 0;
}
