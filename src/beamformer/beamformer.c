/* The beamformer's public functions. */
#include "beamformer/problem.h"
#include "core/arguments.h"
#include "core/integers.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Kernels count these in 32 bits. */
static const int64_t MOST_RECEIVERS = 1 << 24, MOST_BEAMS = 1 << 24, MOST_CHANNELS = 1 << 24,
                     MOST_TIMES = 1 << 30;

struct ryle_beamformer {
  const beamformer_variant *variant;
  beamformer_plan plan;
  bool has_weights;
};

static const char *type_name(ryle_type type) {
  return ryle_type_name(type) ? ryle_type_name(type) : "unknown";
}

static ryle_status check_precision(const beamformer_problem *problem) {
  const sample_format *format = &problem->samples.format;
  switch (problem->precision) {
  case RYLE_CF16:
  case RYLE_CBF16:
  case RYLE_CE4M3:
  case RYLE_CE5M2: return RYLE_OK;
  case RYLE_CI1:
    if (format->parts == 2) return RYLE_OK;
    return FAIL(RYLE_INVALID, "precision is ci1, which has no zero, but %s samples are real",
                type_name(format->type));
  case RYLE_CI8: break;
  default:
    return FAIL(RYLE_INVALID, "precision is %s; it must be cf16, cbf16, ce4m3, ce5m2, ci8 or ci1",
                type_name(problem->precision));
  }
  if (!format->integer || format->bits > 8)
    return FAIL(RYLE_INVALID,
                "precision is ci8, but these %s samples are not whole numbers of up to 8 bits; "
                "use cf16",
                type_name(format->type));
  int64_t safe = INT32_MAX / (format->parts * 128 * (int64_t)format->largest);
  if (problem->receivers <= safe) return RYLE_OK;
  return FAIL(RYLE_INVALID,
              "receivers is %" PRId64
              ", but exact sums of %s samples fit 32 bits only up to %" PRId64
              "; use a precision of cf16",
              problem->receivers, type_name(format->type), safe);
}

static ryle_status choose_output_type(const ryle_beamformer_config *config,
                                      beamformer_problem *problem) {
  ryle_type type = config->output_type;
  if (problem->detection != RYLE_VOLTAGES) {
    problem->output_type = RYLE_F32;
    if (config->output_layout)
      return FAIL(RYLE_INVALID, "output_layout is given, but only voltages take one");
    if (!type || type == RYLE_F32) return RYLE_OK;
    return FAIL(RYLE_INVALID, "output_type is %s; Stokes parameters are f32", type_name(type));
  }
  type = problem->output_type = type ? type : has_exact_sums(problem) ? RYLE_CI32 : RYLE_CF32;
  if (type == RYLE_CF32 || type == RYLE_CF16 || type == RYLE_CI8) return RYLE_OK;
  if (type != RYLE_CI32)
    return FAIL(RYLE_INVALID, "output_type is %s; voltages are cf32, cf16, ci8 or ci32",
                type_name(type));
  if (!has_exact_sums(problem))
    return FAIL(RYLE_INVALID, "output_type is ci32, which needs a precision of ci8 or ci1, not %s",
                type_name(problem->precision));
  if (problem->scale == 1) return RYLE_OK;
  return FAIL(RYLE_INVALID, "scale is %g, but ci32 sums take none; set output_type to cf32",
              config->scale);
}

/* `field` and `usual` are the config's name for the layout, and its default. */
static ryle_status make_buffer(const char *field, ryle_type type, ryle_shape shape,
                               const ryle_layout *layout, const char *usual,
                               sample_buffer *buffer) {
  ryle_layout fallback;
  TRY(ryle_layout_parse(usual, &fallback));
  ryle_status status =
      sample_buffer_from((ryle_format){.type = type}, shape, layout ? layout : &fallback, buffer);
  return status == RYLE_OK ? status : FAIL(status, "%s: %s", field, ryle_error());
}

static ryle_status make_buffers(const ryle_beamformer_config *config, beamformer_problem *problem) {
  ryle_type weight_type = config->weight_type ? config->weight_type : RYLE_CF32;
  if (weight_type < RYLE_CI1 || weight_type > RYLE_CF32)
    return FAIL(RYLE_INVALID, "weight_type is %s; it must be a complex sample type, such as cf32",
                type_name(weight_type));
  ryle_shape weights = {problem->receivers, config->same_weights ? 1 : problem->polarizations,
                        problem->channels, problem->beams};
  TRY(make_buffer("weight_layout", weight_type, weights, config->weight_layout,
                  "channel,pol,time,receiver", &problem->weights));
  bool narrow = problem->output_type == RYLE_CF16 || problem->output_type == RYLE_CI8;
  ryle_shape voltages = {problem->beams, problem->polarizations, problem->channels, problem->times};
  return make_buffer("output_layout", narrow ? problem->output_type : RYLE_CF32, voltages,
                     config->output_layout, "channel,receiver,pol,time", &problem->voltages);
}

static ryle_status make_problem(const ryle_beamformer_config *config, beamformer_problem *problem) {
  ryle_shape shape = {config->receivers, config->polarizations ? config->polarizations : 1,
                      config->channels ? config->channels : 1, config->times};
  TRY(check_range("receivers", shape.receivers, 1, MOST_RECEIVERS));
  TRY(check_range("polarizations", shape.polarizations, 1, 2));
  TRY(check_range("channels", shape.channels, 1, MOST_CHANNELS));
  TRY(check_range("times", shape.times, 1, MOST_TIMES));
  TRY(check_range("beams", config->beams, 1, MOST_BEAMS));
  TRY(check_range("detection", config->detection, RYLE_VOLTAGES, RYLE_STOKES_IQUV));
  TRY(check_range("integration", config->integration, 0, MOST_TIMES));
  if (config->detection == RYLE_STOKES_IQUV && shape.polarizations != 2)
    return FAIL(RYLE_INVALID, "Stokes IQUV needs 2 polarizations, but there is 1");
  if (!(fabs(config->scale) <= FLT_MAX))
    return FAIL(RYLE_INVALID, "scale is %g; it must be finite as a float", config->scale);
  *problem = (beamformer_problem){
      .receivers = shape.receivers,
      .polarizations = shape.polarizations,
      .channels = shape.channels,
      .times = shape.times,
      .beams = config->beams,
      .precision = config->precision ? config->precision : RYLE_CF16,
      .detection = config->detection,
      .parameters = config->detection == RYLE_STOKES_IQUV ? 4 : 1,
      .integration = max64(config->integration, 1),
      .scale = config->scale != 0 ? (float)config->scale : 1,
  };
  problem->sums = divide_up(shape.times, problem->integration);
  ryle_format format = {config->type, config->encoding, config->order};
  TRY(sample_buffer_from(format, shape, config->layout, &problem->samples));
  TRY(check_precision(problem));
  TRY(choose_output_type(config, problem));
  return make_buffers(config, problem);
}

static int64_t counter_bytes(const beamformer_plan *plan) {
  return plan->problem.beams * (int64_t)sizeof *plan->clipped;
}

static ryle_status prepare(ryle_beamformer *beamformer, const ryle_beamformer_config *config) {
  beamformer_plan *plan = &beamformer->plan;
  const variant_traits *chosen;
  TRY(make_problem(config, &plan->problem));
  TRY(choose_variant(&beamformer_variants, plan->device, &plan->problem, config->variant, &chosen));
  TRY(ryle_alloc(plan->device, counter_bytes(plan), (void **)&plan->clipped));
  TRY(ryle_fill(plan->device, NULL, plan->clipped, 0, counter_bytes(plan)));
  beamformer->variant = (const beamformer_variant *)chosen;
  TRY(beamformer->variant->create(plan));
  return ryle_stream_finish(plan->device, NULL);
}

ryle_status ryle_beamformer_create(ryle_device *device, const ryle_beamformer_config *config,
                                   ryle_beamformer **beamformer) {
  TRY(check_given("beamformer", beamformer));
  *beamformer = NULL;
  TRY(check_given("device", device));
  ryle_beamformer_config ours;
  TRY(take_struct("config", config, &ours, sizeof ours));
  ryle_beamformer *made = calloc(1, sizeof *made);
  if (!made) return OUT_OF_MEMORY();
  made->plan.device = device;
  ryle_status status = prepare(made, &ours);
  if (status == RYLE_OK)
    *beamformer = made;
  else
    ryle_beamformer_destroy(made);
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
  TRY(check_given("weights", weights));
  TRY(check_aligned("weights", weights, 16));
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
  TRY(check_given("samples", ours.samples));
  if (!ours.output && !ours.incoherent)
    return FAIL(RYLE_INVALID, "output and incoherent are both NULL");
  TRY(check_aligned("samples", ours.samples, 16));
  TRY(check_aligned("output", ours.output, 16));
  TRY(check_aligned("incoherent", ours.incoherent, 16));
  TRY(check_aligned("incoherent_weights", ours.incoherent_weights, 16));
  TRY(check_range("times", ours.times, 0, problem->times));
  if (!ours.times) ours.times = problem->times;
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
