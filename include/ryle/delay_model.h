/* Reading the delay polynomials that another program has made. Part of libryle-io. */
#ifndef RYLE_DELAY_MODEL_H
#define RYLE_DELAY_MODEL_H

#include <ryle/sky.h>

/* What the polynomials are wanted for. */
typedef struct {
  size_t size;
  int64_t receivers;
  const char *const *names; /* one for each; NULL if there is no table of antennas */
  int64_t first_receiver;   /* the index by which a CSV table knows the first */
  ryle_time start;
  double seconds;     /* that the model must cover; 0 takes all that adjoins the start */
  const char *source; /* whose delays to take from an .im file that has several */
} ryle_delay_request;

/* Reads a DiFX .im file, or a table with name or receiver, start, stop, and delay_0 to delay_7. */
RYLE_API ryle_status ryle_delay_model_read(const char *path, const ryle_delay_request *request,
                                           ryle_delay_polynomials **polynomials);
RYLE_API void ryle_delay_model_free(ryle_delay_polynomials *polynomials); /* only what was read */

#endif
