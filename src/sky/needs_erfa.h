/* The failure of what a build without ERFA cannot do. */
#ifndef RYLE_SKY_NEEDS_ERFA_H
#define RYLE_SKY_NEEDS_ERFA_H

#include "core/error.h"

#define NEEDS_ERFA()                                                                               \
  FAIL(RYLE_UNSUPPORTED,                                                                           \
       "this needs ERFA, which this build lacks; install liberfa-dev and build again")

#endif
