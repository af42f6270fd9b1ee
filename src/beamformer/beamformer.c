/* The beamformer's public functions. */
#include "beamformer/problem.h"
#include "core/block.h"

#include <stdlib.h>

struct ryle_beamformer {
  const beamformer_variant *variant;
  beamformer_plan plan;
  bool has_weights;
};

static int64_t counter_bytes(const beamformer_plan *plan) {
  return plan->problem.beams * (int64_t)sizeof *plan->clipped;
}

static ryle_status prepare(ryle_beamformer *beamformer, const ryle_beamformer_config *config) {
  beamformer_plan *plan = &beamformer->plan;
  const variant_traits *chosen;
  TRY(beamformer_problem_from(config, &plan->problem));
  TRY(choose_variant(&beamformer_variants, plan->device, &plan->problem, config->variant, &chosen));
  TRY(ryle_alloc(plan->device, counter_bytes(plan), (void **)&plan->clipped));
  TRY(ryle_fill(plan->device, NULL, plan->clipped, 0, counter_bytes(plan)));
  beamformer->variant = (const beamformer_variant *)chosen;
  TRY(beamformer->variant->create(plan));
  return ryle_stream_finish(plan->device, NULL);
}

ryle_status ryle_beamformer_create(ryle_device *device, const ryle_beamformer_config *config,
                                   ryle_beamformer **beamformer) {
  ryle_beamformer_config ours;
  TRY(begin_create("beamformer", beamformer, sizeof **beamformer, device, config, &ours,
                   sizeof ours));
  (*beamformer)->plan.device = device;
  ryle_status status = prepare(*beamformer, &ours);
  if (status == RYLE_OK) return RYLE_OK;
  ryle_beamformer_destroy(*beamformer);
  *beamformer = NULL;
  return status;
}

void ryle_beamformer_destroy(ryle_beamformer *beamformer) {
  if (!beamformer) return;
  if (beamformer->variant) beamformer->variant->destroy(&beamformer->plan);
  ryle_free(beamformer->plan.device, beamformer->plan.clipped);
  free(beamformer);
}

ryle_status ryle_beamformer_describe(const ryle_beamformer *beamformer,
                                     ryle_beamformer_info *info) {
  TRY(check_given("beamformer", beamformer));
  const beamformer_problem *problem = &beamformer->plan.problem;
  int64_t beam_bytes =
      problem->channels * problem->parameters * problem->sums * (int64_t)sizeof(float);
  ryle_beamformer_info ours = {
      .variant = beamformer->variant->traits.name,
      .sample_bytes = problem->samples.bytes,
      .weight_bytes = problem->weights.bytes,
      .output_bytes = problem->detection == RYLE_VOLTAGES ? problem->voltages.bytes
                                                          : problem->beams * beam_bytes,
      .incoherent_bytes = beam_bytes,
      .scratch_bytes = beamformer->plan.scratch_bytes,
      .operations = 8.0 * (double)(problem->channels * problem->polarizations * problem->times) *
                    (double)(problem->beams * problem->receivers),
      .output_type = problem->output_type,
  };
  return give_struct("info", info, &ours, sizeof ours);
}

ryle_status ryle_beamformer_set_weights(ryle_beamformer *beamformer, ryle_stream stream,
                                        const void *weights) {
  TRY(check_given("beamformer", beamformer));
  TRY(check_buffer("weights", weights));
  TRY(beamformer->variant->set_weights(&beamformer->plan, stream, weights));
  beamformer->has_weights = true;
  return RYLE_OK;
}

ryle_status ryle_beamformer_run(ryle_beamformer *beamformer, ryle_stream stream,
                                const ryle_beamformer_args *args) {
  TRY(check_given("beamformer", beamformer));
  const beamformer_problem *problem = &beamformer->plan.problem;
  ryle_beamformer_args ours;
  TRY(take_struct("args", args, &ours, sizeof ours));
  TRY(check_buffer("samples", ours.samples));
  if (!ours.output && !ours.incoherent)
    return FAIL(RYLE_INVALID, "output and incoherent are both NULL");
  TRY(check_aligned("output", ours.output, 16));
  TRY(check_aligned("incoherent", ours.incoherent, 16));
  TRY(check_aligned("incoherent_weights", ours.incoherent_weights, 16));
  TRY(complete_times(problem->times, 0, &ours.times));
  if (!beamformer->has_weights)
    return FAIL(RYLE_INVALID, "there are no weights yet; call ryle_beamformer_set_weights first");
  return beamformer->variant->run(&beamformer->plan, stream, &ours);
}

ryle_status ryle_beamformer_read_counters(ryle_beamformer *beamformer, ryle_stream stream,
                                          ryle_beamformer_counters *counters) {
  TRY(check_given("beamformer", beamformer));
  const beamformer_plan *plan = &beamformer->plan;
  ryle_beamformer_counters ours;
  TRY(take_struct("counters", counters, &ours, sizeof ours));
  if (ours.clipped)
    TRY(ryle_download(plan->device, stream, ours.clipped, plan->clipped, counter_bytes(plan)));
  TRY(ryle_stream_finish(plan->device, stream));
  return ryle_fill(plan->device, stream, plan->clipped, 0, counter_bytes(plan));
}

bool ryle_beamformer_variant(const ryle_device *device, int index, ryle_variant_info *info) {
  return describe_variant(&beamformer_variants, device, index, info);
}
