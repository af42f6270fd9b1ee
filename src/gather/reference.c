/* The definition of the gather. */
#include "gather/problem.h"

static ryle_status run(gather_plan *plan, ryle_stream unused, const gather_call *call) {
  const ryle_gather_config *problem = &plan->problem;
  unsigned char *next = call->output;
  for (int64_t stream = 0; stream < problem->streams; stream++)
    for (int64_t row = 0; row < problem->rows; row++)
      for (int64_t packet = 0; packet < problem->packets; packet++) {
        const unsigned char *payload = call->payloads[packet * problem->streams + stream];
        for (int64_t i = 0; i < problem->run_bytes; i++)
          *next++ = payload ? payload[row * problem->run_bytes + i] : 0;
      }
  return RYLE_OK;
}

const gather_variant gather_reference = {
    .traits = {.name = "reference", .kind = RYLE_CPU, .only_by_name = true},
    .run = run,
};
