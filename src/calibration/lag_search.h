/* The lag search. Of two recordings, the one that began later has its first samples somewhere in
 * the other. So each receiver's first window is sought in the reference's stream, and the
 * reference's in each receiver's, and memory does not grow with the lag. */
#ifndef RYLE_CALIBRATION_LAG_SEARCH_H
#define RYLE_CALIBRATION_LAG_SEARCH_H

#include <ryle/samples.h>

#include <complex.h>

typedef struct lag_search lag_search;

typedef struct {
  int64_t reference, window_times, max_lag; /* 0 gives the last two their defaults */
} lag_request;

/* `shape` is the input's, whose times may be unknown. Call lag_search_destroy even if this fails.
 */
ryle_status lag_search_create(lag_request request, ryle_shape shape, bool real, lag_search **made);
void lag_search_destroy(lag_search *search);

/* The samples after which the search is over. */
int64_t lag_search_length(const lag_search *search);

/* Any thread may ask. */
bool lag_search_is_over(const lag_search *search);

/* Takes the next times of each receiver, whose series lie `stride` samples apart. */
void lag_search_take(lag_search *search, const float complex *samples, int64_t stride,
                     int64_t times);

/* Searches what is held. */
void lag_search_finish(lag_search *search);

/* The samples by which a receiver is later than the reference. */
double lag_search_result(const lag_search *search, int64_t receiver, double *snr,
                         double *confidence);

#endif
