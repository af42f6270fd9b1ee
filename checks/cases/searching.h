/* A problem for the searcher, as selftest and bench share it. */
#ifndef RYLE_CHECKS_CASES_SEARCHING_H
#define RYLE_CHECKS_CASES_SEARCHING_H

#include <ryle/searcher.h>

typedef struct {
  ryle_searcher_config config;
  int64_t calls, last_times; /* of the stream; the last call has all times if this is 0 */
  double *frequencies, *dms;
} searching;

/* Free it also after a failure. */
ryle_status read_searching(const char *text, searching *problem);
void free_searching(searching *problem);

/* Gives a trial's lags, and fails if one is further from the law of dispersion than is promised. */
ryle_status checked_lags(const searching *problem, const ryle_searcher *searcher,
                         const ryle_searcher_info *info, int64_t trial, int64_t *lags);

#endif
