/* The gather on the CPU. */
#include "gather/problem.h"

#include <string.h>

/* Below this, waking the threads costs more than the copy. */
static const int64_t THREADED_BYTES = 32 << 20;

static ryle_status run(gather_plan *plan, ryle_stream unused, const gather_call *call) {
  const ryle_gather_config *problem = &plan->problem;
  int64_t run_bytes = problem->run_bytes, row_bytes = problem->packets * run_bytes;
  int64_t stream_bytes = problem->rows * row_bytes;
  bool threaded = problem->streams * stream_bytes >= THREADED_BYTES;
  (void)threaded; /* without OpenMP */
#pragma omp parallel for collapse(2) if (threaded)
  for (int64_t stream = 0; stream < problem->streams; stream++)
    for (int64_t packet = 0; packet < problem->packets; packet++) {
      const unsigned char *payload = call->payloads[packet * problem->streams + stream];
      unsigned char *to = call->output + stream * stream_bytes + packet * run_bytes;
      for (int64_t row = 0; row < problem->rows; row++, to += row_bytes)
        if (payload)
          memcpy(to, payload + row * run_bytes, (size_t)run_bytes);
        else
          memset(to, 0, (size_t)run_bytes);
    }
  return RYLE_OK;
}

const gather_variant gather_cpu = {.traits = {.name = "cpu", .kind = RYLE_CPU}, .run = run};
