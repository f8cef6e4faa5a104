/* What the probe asks of the processor and the kernel directly. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))
#define EXPORTED __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))

/* All that one thread writes while another, or the recorder, may read it goes through these. The
 * first two promise no order, and cost what plain accesses do. */
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define RELEASE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define ATOMIC_ADD(place, amount) __atomic_fetch_add(&(place), amount, __ATOMIC_RELAXED)
/* Keeps the order of this thread's accesses as its signal handlers see them. */
#define SIGNAL_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* ThreadSanitizer cannot see into assembly, so its build defines PROBE_PLAIN_C. */
#if defined(__x86_64__) && !defined(PROBE_PLAIN_C)
#define X86_ASSEMBLY
#endif

/* KERNEL(openat, ...) gives the result, or minus the error. Unlike libc's functions it leaves errno
 * alone, is no cancellation point, and cannot be wrapped by another library. */
#define KERNEL(...) KERNEL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define KERNEL_PADDED(name, a, b, c, d, e, f, ...) \
    kernel_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(X86_ASSEMBLY)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__) && !defined(PROBE_PLAIN_C)
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#else
    int saved = errno;
    long result = syscall(number, a, b, c, d, e, f);
    result = result == -1 ? -errno : result;
    errno = saved;
    return result;
#endif
}

/* Adds to a counter that only this thread and its signal handlers change. A handler cannot come
 * between the load and the store of one instruction, so x86 needs no bus lock. */
static inline void own_add(int64_t *counter, int64_t amount)
{
#if defined(X86_ASSEMBLY)
    __asm__ volatile("addq %1, %0" : "+m"(*counter) : "er"(amount));
#else
    ATOMIC_ADD(*counter, amount);
#endif
}

/* The same, giving the value before. */
static inline int64_t own_fetch_add(int64_t *counter, int64_t amount)
{
#if defined(X86_ASSEMBLY)
    __asm__ volatile("xaddq %0, %1" : "+r"(amount), "+m"(*counter));
    return amount;
#else
    return ATOMIC_ADD(*counter, amount);
#endif
}

/* Adds to a counter that not even a signal handler changes meanwhile. */
static inline void sole_add(int64_t *counter, int64_t amount)
{
#if defined(X86_ASSEMBLY)
    own_add(counter, amount);
#else
    STORE(*counter, *counter + amount);
#endif
}

static inline int64_t machine_cycles(void)
{
    uint64_t cycles = 0;

#if defined(__x86_64__)
    cycles = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
#endif
    return (int64_t)cycles;
}

/* Right within a factor of two. */
static inline int64_t machine_rough_cycles_per_ms(void)
{
    uint64_t per_s = 2500000000;

#if defined(__aarch64__)
    __asm__("mrs %0, cntfrq_el0" : "=r"(per_s));
#endif
    return (int64_t)(per_s / 1000);
}
