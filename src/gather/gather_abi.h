/* What every variant of the gather gets. */
#ifndef RYLE_GATHER_GATHER_ABI_H
#define RYLE_GATHER_GATHER_ABI_H

typedef struct {
  const unsigned char *const *payloads;
  unsigned char *output;
} gather_call;

#endif
