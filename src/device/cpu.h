/* What the CPU variants of the blocks share. Only functions with these attributes use the
 * instruction sets, so one binary runs on any x86-64 CPU, or on any aarch64 one. */
#ifndef RYLE_DEVICE_CPU_H
#define RYLE_DEVICE_CPU_H

#include "device/device.h"

#ifdef _OPENMP
#include <omp.h>
static inline int thread_number(void) { return omp_get_thread_num(); }
#else
static inline int thread_number(void) { return 0; }
#endif

#define UNROLLED _Pragma("GCC unroll 16")

#ifdef __x86_64__
/* Every CPU with AVX2 has F16C. */
#define AVX2 __attribute__((target("avx2,fma,f16c")))
#define AVX512 __attribute__((target("avx2,fma,f16c,avx512f,avx512bw,avx512vnni")))

static inline const char *lacks_avx2(const ryle_device *device) {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? NULL : "AVX2 and FMA";
}

static inline const char *lacks_avx512(const ryle_device *device) {
  bool has = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni");
  return has ? lacks_avx2(device) : "AVX-512 VNNI";
}
#endif

#ifdef __aarch64__
#include <sys/auxv.h>

#ifdef __clang__
#define NEON_DOT __attribute__((target("dotprod")))
#define NEON_I8MM __attribute__((target("dotprod,i8mm")))
#elif defined(__ARM_FEATURE_DOTPROD) /* from -mcpu, whose architecture must then be kept */
#define NEON_DOT
#define NEON_I8MM __attribute__((target("+i8mm")))
#else
#define NEON_DOT __attribute__((target("arch=armv8.2-a+crypto+fp16+dotprod")))
#define NEON_I8MM __attribute__((target("arch=armv8.2-a+crypto+fp16+dotprod+i8mm")))
#endif

static inline const char *lacks_neon_dot(const ryle_device *device) {
  return getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? NULL : "NEON's dot products";
}

static inline const char *lacks_neon_i8mm(const ryle_device *device) {
  const unsigned long i8mm = 1 << 13; /* HWCAP2_I8MM, which older C libraries do not name */
  return getauxval(AT_HWCAP2) & i8mm ? lacks_neon_dot(device) : "NEON's i8mm";
}
#endif

#endif
