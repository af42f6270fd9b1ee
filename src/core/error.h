/* Failing and passing failures on. Header-only, so that libryle-io and the command share it. */
#ifndef RYLE_CORE_ERROR_H
#define RYLE_CORE_ERROR_H

#include <ryle/status.h>

/* Sets the message and gives the status: return FAIL(RYLE_INVALID, "taps is %d; ...", taps). */
#define FAIL(status, ...) (ryle_set_error(__VA_ARGS__), (status))

#define OUT_OF_MEMORY() FAIL(RYLE_NO_MEMORY, "out of memory")

#define TRY(call)                                                                                  \
  do {                                                                                             \
    ryle_status tried = (call);                                                                    \
    if (tried != RYLE_OK) return tried;                                                            \
  } while (0)

#endif
