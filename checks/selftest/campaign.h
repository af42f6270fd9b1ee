/* Tries all the problems of one block on its variants, on all cores. */
#ifndef RYLE_CHECKS_SELFTEST_CAMPAIGN_H
#define RYLE_CHECKS_SELFTEST_CAMPAIGN_H

#include "selftest/selftest.h"
#include "support/machine.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
  const char *variant;
  int64_t seed;
  bool quick;
} selftest_settings;

/* The cases of one block, which threads take one by one. */
typedef struct {
  const selftest_block *block;
  const selftest_settings *settings;
  const char *only_problem; /* the user's, instead of the block's */
  ryle_device *cpu;
  int target_count;
  selftest_target targets[SELFTEST_MOST_TARGETS];
  atomic_int next_case;

  pthread_mutex_t lock; /* for the rest */
  int outcomes[SELFTEST_MOST_TARGETS][TARGET_OUTCOMES];
  ryle_status status;
  char error[1024];
} campaign;

/* Finds the targets on these devices, and counts their outcomes. A target's failure is printed; the
 * status is for a case's own troubles. */
ryle_status run_campaign(const machine *found, campaign *work);

#endif
