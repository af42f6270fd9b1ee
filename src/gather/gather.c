/* The gather's public functions. */
#include "core/block.h"
#include "gather/problem.h"

#include <stdlib.h>

enum { MOST_PAYLOAD_BYTES = 1 << 20, MOST_PAYLOADS = 1 << 24 };

struct ryle_gather {
  gather_plan plan;
  const gather_variant *variant;
};

static ryle_status prepare(ryle_gather *gather, const ryle_gather_config *config) {
  gather_plan *plan = &gather->plan;
  ryle_gather_config *problem = &plan->problem;
  *problem = *config;
  problem->rows += !problem->rows;
  TRY(check_range("streams", problem->streams, 1, MOST_PAYLOADS));
  TRY(check_range("packets", problem->packets, 1, MOST_PAYLOADS / problem->streams));
  TRY(check_range("rows", problem->rows, 1, MOST_PAYLOAD_BYTES));
  TRY(check_range("run_bytes", problem->run_bytes, 1, MOST_PAYLOAD_BYTES / problem->rows));
  const variant_traits *chosen;
  TRY(choose_variant(&gather_variants, plan->device, problem, problem->variant, &chosen));
  gather->variant = (const gather_variant *)chosen;
  return gather->variant->create ? gather->variant->create(plan) : RYLE_OK;
}

ryle_status ryle_gather_create(ryle_device *device, const ryle_gather_config *config,
                               ryle_gather **gather) {
  ryle_gather_config ours;
  TRY(begin_create("gather", gather, sizeof **gather, device, config, &ours, sizeof ours));
  (*gather)->plan.device = device;
  ryle_status status = prepare(*gather, &ours);
  if (status == RYLE_OK) return RYLE_OK;
  ryle_gather_destroy(*gather);
  *gather = NULL;
  return status;
}

void ryle_gather_destroy(ryle_gather *gather) {
  if (gather && gather->variant && gather->variant->destroy)
    gather->variant->destroy(&gather->plan);
  free(gather);
}

ryle_status ryle_gather_describe(const ryle_gather *gather, ryle_gather_info *info) {
  TRY(check_given("gather", gather));
  const ryle_gather_config *problem = &gather->plan.problem;
  int64_t payloads = problem->streams * problem->packets;
  ryle_gather_info ours = {.variant = gather->variant->traits.name,
                           .table_bytes = payloads * (int64_t)sizeof(void *),
                           .output_bytes = payloads * problem->rows * problem->run_bytes};
  return give_struct("info", info, &ours, sizeof ours);
}

ryle_status ryle_gather_run(ryle_gather *gather, ryle_stream stream, const ryle_gather_args *args) {
  TRY(check_given("gather", gather));
  ryle_gather_args ours;
  TRY(take_struct("args", args, &ours, sizeof ours));
  TRY(check_given("payloads", ours.payloads));
  TRY(check_buffer("output", ours.output));
  gather_call call = {(const unsigned char *const *)ours.payloads, ours.output};
  return gather->variant->run(&gather->plan, stream, &call);
}

bool ryle_gather_variant(const ryle_device *device, int index, ryle_variant_info *info) {
  return describe_variant(&gather_variants, device, index, info);
}
