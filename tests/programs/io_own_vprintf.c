/* Has a function of its own under a name of libc's, which libc's printf() never calls. */
#include <stdarg.h>

int printf(const char *format, ...);
int vprintf(const char *format, va_list list);

int vprintf(const char *format, va_list list)
{
    (void)list;
    return printf("debug: %s", format);
}

int main(int argc, char **argv)
{
    (void)argv;
    return printf("%d\n", argc) != 2;
}
