/* The echo model's public functions. */
#include "core/block.h"
#include "core/integers.h"
#include "echo_model/problem.h"

#include <stdlib.h>

/* The columns are the beamformer's receivers. */
static const int64_t MOST_COLUMNS = 1 << 24, MOST_PIXELS = 1 << 30;
/* Keeps phases within what a double resolves. */
static const double MOST_TURNS = 1e9;

struct ryle_echo_model {
  const echo_variant *variant;
  echo_plan plan;
  int64_t pixels, columns, scratch_bytes;
  double *tables; /* on the device: the positions, the waves and the shifts */
};

static ryle_status check_axis(const char *name, ryle_grid_axis axis) {
  if (axis.count >= 1 && axis.count <= MOST_PIXELS && isfinite(axis.first) && isfinite(axis.step))
    return RYLE_OK;
  return FAIL(RYLE_INVALID,
              "%s has %" PRId64 " values from %g in steps of %g; it needs 1 to 2^30 finite ones",
              name, axis.count, axis.first, axis.step);
}

static ryle_status check_sizes(ryle_echo_model *model, const ryle_echo_model_config *config) {
  TRY(check_range("elements", config->elements, 1, MOST_COLUMNS));
  TRY(check_range("waves", config->waves, 1, MOST_COLUMNS / config->elements));
  TRY(check_axis("frequencies", config->frequencies));
  model->columns = config->waves * config->elements * config->frequencies.count;
  TRY(check_range("waves x elements x frequencies", model->columns, 1, MOST_COLUMNS));
  const ryle_grid_axis axes[] = {config->x, config->y, config->z};
  echo_call *problem = &model->plan.problem;
  model->pixels = 1;
  for (int d = 0; d < 3; d++) {
    TRY(check_axis((const char *[]){"x", "y", "z"}[d], axes[d]));
    TRY(check_range("the number of pixels", model->pixels *= axes[d].count, 1, MOST_PIXELS));
    problem->counts[d] = (int)axes[d].count;
    problem->first[d] = axes[d].first;
    problem->step[d] = axes[d].step;
  }
  problem->elements = (int)config->elements;
  problem->wave_count = (int)config->waves;
  problem->frequencies = (int)config->frequencies.count;
  return RYLE_OK;
}

static double extent(ryle_grid_axis axis) {
  return fabs(axis.first) + fabs(axis.step) * (double)axis.count;
}

static ryle_status check_geometry(const ryle_echo_model_config *config) {
  TRY(check_given("positions", config->positions));
  TRY(check_given("directions", config->directions));
  TRY(check_positive("sound_speed", config->sound_speed));
  if (!(config->f_number >= 0 && isfinite(config->f_number)))
    return FAIL(RYLE_INVALID, "f_number is %g; it must be 0 or more", config->f_number);
  if (!(config->earliest < config->latest))
    return FAIL(RYLE_INVALID, "earliest is %g and latest is %g; it must come later",
                config->earliest, config->latest);
  double farthest = 0, last = 0;
  for (int64_t i = 0; i < 3 * config->elements; i++) {
    if (!isfinite(config->positions[i]))
      return FAIL(RYLE_INVALID, "the position of element %" PRId64 " is not finite", i / 3);
    farthest = fmax(farthest, fabs(config->positions[i]));
  }
  for (int64_t i = 0; i < config->waves; i++) {
    const double *d = config->directions + 3 * i;
    double time = config->wave_times ? config->wave_times[i] : 0;
    if (!(fabs(hypot(hypot(d[0], d[1]), d[2]) - 1) < 1e-6 && isfinite(time)))
      return FAIL(RYLE_INVALID, "wave %" PRId64 " needs a direction of length 1 and a finite time",
                  i);
    last = fmax(last, fabs(time));
  }
  double shift = 0;
  for (int64_t i = 0; config->shifts && i < config->waves * config->elements; i++) {
    TRY(check_finite("a shift", config->shifts[i]));
    shift = fmax(shift, fabs(config->shifts[i]));
  }
  double path = 2 * (extent(config->x) + extent(config->y) + extent(config->z) + farthest);
  if ((last + path / config->sound_speed) * (extent(config->frequencies) + shift) <= MOST_TURNS)
    return RYLE_OK;
  return FAIL(RYLE_INVALID, "echoes would travel over %g wavelengths; check the units", MOST_TURNS);
}

static ryle_status upload_tables(ryle_echo_model *model, const ryle_echo_model_config *config) {
  int64_t traces = config->waves * config->elements;
  int64_t count = 3 * config->elements + 4 * config->waves + traces;
  double *tables = calloc((size_t)count, sizeof *tables);
  if (!tables) return OUT_OF_MEMORY();
  if (config->shifts)
    memcpy(tables + count - traces, config->shifts, (size_t)traces * sizeof *tables);
  memcpy(tables, config->positions, (size_t)config->elements * sizeof(double[3]));
  for (int64_t i = 0; i < config->waves; i++) {
    double *wave = tables + 3 * config->elements + 4 * i;
    memcpy(wave, config->directions + 3 * i, sizeof(double[3]));
    wave[3] = config->wave_times ? config->wave_times[i] : 0;
  }
  ryle_status status = allocate_copy(model->plan.device, tables, count, sizeof *tables,
                                     &model->tables, &model->scratch_bytes);
  free(tables);
  if (status) return status;
  model->plan.problem.positions = model->tables;
  model->plan.problem.waves = model->tables + 3 * config->elements;
  model->plan.problem.shifts = model->tables + count - traces;
  return RYLE_OK;
}

static ryle_status prepare(ryle_echo_model *model, const ryle_echo_model_config *config) {
  echo_plan *plan = &model->plan;
  TRY(check_sizes(model, config));
  TRY(check_geometry(config));
  if (config->type && config->type != RYLE_CF16 && config->type != RYLE_CI1)
    return FAIL(RYLE_INVALID, "type is %s; it must be cf16 or ci1", type_text(config->type));
  plan->problem.makes_signs = config->type == RYLE_CI1;
  plan->problem.slowness = 1 / config->sound_speed;
  plan->problem.first_frequency = config->frequencies.first;
  plan->problem.frequency_step = config->frequencies.step;
  plan->problem.earliest = config->earliest;
  plan->problem.latest = config->latest;
  plan->problem.f_number = config->f_number;
  const variant_traits *chosen;
  TRY(choose_variant(&echo_model_variants, plan->device, &plan->problem, config->variant, &chosen));
  TRY(upload_tables(model, config));
  model->variant = (const echo_variant *)chosen;
  return model->variant->create(plan);
}

ryle_status ryle_echo_model_create(ryle_device *device, const ryle_echo_model_config *config,
                                   ryle_echo_model **model) {
  ryle_echo_model_config ours;
  TRY(begin_create("model", model, sizeof **model, device, config, &ours, sizeof ours));
  (*model)->plan.device = device;
  ryle_status status = prepare(*model, &ours);
  if (status == RYLE_OK) return RYLE_OK;
  ryle_echo_model_destroy(*model);
  *model = NULL;
  return status;
}

void ryle_echo_model_destroy(ryle_echo_model *model) {
  if (!model) return;
  if (model->variant) model->variant->destroy(&model->plan);
  ryle_free(model->plan.device, model->tables);
  free(model);
}

ryle_status ryle_echo_model_describe(const ryle_echo_model *model, ryle_echo_model_info *info) {
  TRY(check_given("model", model));
  int64_t entry_bits = model->plan.problem.makes_signs ? 2 : 32;
  ryle_echo_model_info ours = {
      .variant = model->variant->traits.name,
      .matrix_bytes = 4 * divide_up(model->pixels * model->columns * entry_bits, 32),
      .scratch_bytes = model->scratch_bytes,
      .pixels = model->pixels,
      .columns = model->columns,
  };
  return give_struct("info", info, &ours, sizeof ours);
}

ryle_status ryle_echo_model_run(ryle_echo_model *model, ryle_stream stream,
                                const ryle_echo_model_args *args) {
  TRY(check_given("model", model));
  ryle_echo_model_args ours;
  TRY(take_struct("args", args, &ours, sizeof ours));
  TRY(check_buffer("matrix", ours.matrix));
  TRY(check_range("first_pixel", ours.first_pixel, 0, model->pixels - 1));
  TRY(check_range("pixels", ours.pixels, 0, model->pixels - ours.first_pixel));
  echo_call call = model->plan.problem;
  call.matrix = ours.matrix;
  call.first_trace = ours.first_pixel * call.wave_count * call.elements;
  call.entries = (ours.pixels ? ours.pixels : model->pixels - ours.first_pixel) * model->columns;
  return model->variant->run(&model->plan, stream, &call);
}

bool ryle_echo_model_variant(const ryle_device *device, int index, ryle_variant_info *info) {
  return describe_variant(&echo_model_variants, device, index, info);
}
