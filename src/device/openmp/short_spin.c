/* Shortens the time for which GCC's OpenMP threads spin at a barrier, unless the user has chosen.
 *
 * By default they spin for about 10 ms, which on a busy machine takes the core from the very thread
 * that they wait for. libgomp reads the setting only while it is loaded, and from the environment.
 * So this is a library of its own, which the loader starts first because it is linked last. */
#include "device/openmp/short_spin.h"

#include <stdbool.h>
#include <stdlib.h>

static const char NAME[] = "GOMP_SPINCOUNT";
static bool is_ours;

/* These spins take about as long as sleeping and waking would. */
__attribute__((constructor)) static void shorten(void) {
  is_ours = !getenv("OMP_WAIT_POLICY") && !getenv(NAME) && !setenv(NAME, "2000", 0);
}

void ryle_openmp_started(void) {
  if (is_ours) unsetenv(NAME);
}
