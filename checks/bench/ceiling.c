#include "bench/ceiling.h"

#include "core/error.h"
#include "core/integers.h"

/* Far more than a cache holds. */
static const int64_t MOST_COPY_BYTES = INT64_C(1) << 30;

typedef struct {
  bench_job job;
  void *from, *to;
  int64_t bytes;
} copying;

static ryle_status copy_once(void *context) {
  const copying *copy = context;
  return ryle_copy(copy->job.device, copy->job.stream, copy->to, copy->from, copy->bytes);
}

static ryle_status time_copy(const bench_job *job, int64_t bytes, double *rate) {
  copying copy = {.job = {.device = job->device, .stream = job->stream}, .bytes = bytes};
  ryle_status status = bench_alloc(job, bytes, 1, &copy.from);
  if (!status) status = bench_alloc(job, bytes, 0, &copy.to);
  if (!status) status = time_runs(&copy.job, copy_once, &copy);
  ryle_free(job->device, copy.from);
  ryle_free(job->device, copy.to);
  if (!status) *rate = 2 * (double)bytes / copy.job.seconds;
  return status;
}

ryle_status find_ceiling(const bench_job *job, device_rates *rates, ceiling *found) {
  *found = (ceiling){0};
  ryle_device_info info = {.size = sizeof info};
  TRY(ryle_device_describe(job->device, &info));
  const bench_demand *demand = &job->demand;
  if (info.kind != RYLE_CUDA || !demand->bytes) return RYLE_OK;
  if (!rates->copied_bytes)
    TRY(time_copy(job, min64(MOST_COPY_BYTES, info.memory_bytes / 8), &rates->copied_bytes));
  *found = (ceiling){demand->bytes / rates->copied_bytes, "memory"};
  if (!demand->operations) return RYLE_OK;
  double *rate = &rates->operations[demand->bits];
  if (!*rate) TRY(ryle_device_time_products(job->device, job->stream, demand->bits, rate));
  if (demand->operations / *rate > found->seconds)
    *found = (ceiling){demand->operations / *rate, "arithmetic"};
  return RYLE_OK;
}
