/* What a variant of the cleaner provides. The problem itself is in cleaner_abi.h. */
#ifndef RYLE_CLEANER_PROBLEM_H
#define RYLE_CLEANER_PROBLEM_H

#include "cleaner/cleaner_abi.h"
#include "device/variant.h"

typedef struct {
  variant_traits traits;
  /* These two are optional. The second is also called after the first failed. */
  ryle_status (*create)(ryle_device *device, void **state);
  void (*destroy)(void *state);
  ryle_status (*gather)(void *state, ryle_stream stream, const gather_args *args);
  ryle_status (*clean)(void *state, ryle_stream stream, cleaner_window window);
} cleaner_variant;

extern const variant_table cleaner_variants;

#endif
