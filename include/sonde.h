/* Marks named regions of a program, in C or C++. There is nothing to link.
 *
 *     sonde_begin("solve");
 *     ...
 *     sonde_end("solve");
 *
 * Under `sonde run`, each is a state in `sonde mpi` and in the report. Otherwise the calls do
 * nothing. Regions nest, and belong to their thread. A name may be made at run time. These calls
 * are not for signal handlers. Define SONDE_DISABLE to compile them away. */
#ifndef SONDE_H
#define SONDE_H

#if defined(SONDE_DISABLE) || !defined(__GNUC__) || !defined(__ELF__)

#define sonde_begin(name) ((void)(name))
#define sonde_end(name) ((void)(name))

#else

#ifdef __cplusplus
extern "C" {
#endif

/* The probe defines these, where it is loaded. */
void sonde_probe_begin(const char *name) __attribute__((weak, visibility("default")));
void sonde_probe_end(const char *name) __attribute__((weak, visibility("default")));

/* Code that is not position-independent would have the linker settle on NULL for good. */
#if !defined(__PIC__) && defined(__x86_64__)
#define SONDE_FIND_(result, name)                                                                  \
    __asm__(".weak " #name "\n\tmov{q " #name "@GOTPCREL(%%rip), %0| %0, " #name "@GOTPCREL[rip]}" \
            : "=r"(result))
#elif !defined(__PIC__) && defined(__aarch64__)
#define SONDE_FIND_(result, name)                                                             \
    __asm__(".weak " #name "\n\tadrp %0, :got:" #name "\n\tldr %0, [%0, :got_lo12:" #name "]" \
            : "=r"(result))
#else
#define SONDE_FIND_(result, name) ((result) = (name))
#endif

static __inline__ __attribute__((always_inline)) void sonde_begin(const char *name)
{
    void (*begin)(const char *);

    SONDE_FIND_(begin, sonde_probe_begin);
    if (begin)
        begin(name);
    __asm__ __volatile__(""); /* a jump in place of the call would lose its source line */
}

/* Also ends the regions that are still open inside it. Does nothing outside such a region. */
static __inline__ __attribute__((always_inline)) void sonde_end(const char *name)
{
    void (*end)(const char *);

    SONDE_FIND_(end, sonde_probe_end);
    if (end)
        end(name);
}

#ifdef __cplusplus
}
#endif

#endif
#endif
