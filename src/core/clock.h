/* Wall time, for timeouts and pacing. */
#ifndef RYLE_CORE_CLOCK_H
#define RYLE_CORE_CLOCK_H

#include <time.h>

static inline double clock_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline struct timespec as_timespec(double seconds) {
  time_t whole = (time_t)seconds;
  return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

/* A signal cuts it short. */
static inline void sleep_seconds(double seconds) {
  struct timespec span = as_timespec(seconds);
  nanosleep(&span, NULL);
}

#endif
