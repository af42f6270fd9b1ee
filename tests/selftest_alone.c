/* selftest-alone COUNT: the quick selftest of the correlator and the beamformer, which must each
 * have COUNT variants for this CPU. It needs libryle alone, so it serves a cross build, which has
 * no jansson and hence no command. */
#include "selftest/campaign.h"

#include <stdio.h>
#include <stdlib.h>

static bool passes(const machine *found, const selftest_block *block, long variants) {
  campaign work = {.block = block,
                   .settings = &(selftest_settings){.quick = true},
                   .cpu = found->devices[0],
                   .lock = PTHREAD_MUTEX_INITIALIZER};
  bool ok = run_campaign(found, &work) == RYLE_OK;
  if (!ok) fprintf(stderr, "%s\n", ryle_error());
  for (int i = 0; i < work.target_count; i++) {
    const int *outcomes = work.outcomes[i];
    ok &= outcomes[TARGET_PASSED] && !outcomes[TARGET_FAILED];
    printf("%-10s %-10s %3d passed, %d declined, %d failed\n", block->name, work.targets[i].variant,
           outcomes[TARGET_PASSED], outcomes[TARGET_DECLINED], outcomes[TARGET_FAILED]);
  }
  if (work.target_count == variants) return ok;
  fprintf(stderr, "the %s has %d variants, not %ld\n", block->name, work.target_count, variants);
  return false;
}

int main(int count, char **arguments) {
  long variants = count == 2 ? strtol(arguments[1], NULL, 10) : 0;
  machine found;
  bool ok = machine_open("cpu", &found) == RYLE_OK;
  if (!ok) fprintf(stderr, "%s\n", ryle_error());
  ok = ok && passes(&found, &correlator_selftest, variants);
  ok = ok && passes(&found, &beamformer_selftest, variants);
  machine_close(&found);
  return !ok;
}
