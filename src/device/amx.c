/* Whether AMX is there, and Linux's permission to use it. */
#include "device/amx.h"

#ifdef RYLE_HAVE_AMX
#include <cpuid.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Of arch_prctl. Headers from before Linux 5.16 do not name them. */
enum { GET_SUPPORTED_STATE = 0x1021, REQUEST_STATE = 0x1023, TILE_DATA = 18 };

static const char *lacking;

const char *request_amx(void) {
  bool granted = syscall(SYS_arch_prctl, (long)REQUEST_STATE, (long)TILE_DATA) == 0;
  return granted ? NULL : "Linux's permission for AMX, which a small signal stack prevents";
}

/* A sandbox may grant the request without answering the question. */
static bool system_has_tiles(void) {
  uint64_t supported = 0;
  if (syscall(SYS_arch_prctl, (long)GET_SUPPORTED_STATE, &supported) != 0) return !request_amx();
  return supported >> TILE_DATA & 1;
}

static void find_amx(void) {
  const unsigned bf16_tiles_and_int8 = 1u << 22 | 1u << 24 | 1u << 25;
  unsigned a, b, c, features = 0;
  __get_cpuid_count(7, 0, &a, &b, &c, &features);
  if (~features & bf16_tiles_and_int8)
    lacking = "AMX";
  else if (!system_has_tiles())
    lacking = "a system that supports AMX, such as Linux 5.16";
}

const char *lacks_amx(const ryle_device *device) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_amx);
  return lacking ? lacking : lacks_avx512(device);
}
#endif
