/* A folder's stream: its models, and which sub-integrations are open. */
#include "core/block.h"
#include "core/integers.h"
#include "folder/block.h"

#include <math.h>
#include <stdlib.h>

/* More than a device's phases may differ from the host's. */
static const double SPARE_TURNS = 1e-5;
static const double MOST_TURNS = 0x1p50;

typedef struct {
  double least, most;
} turn_range;

/* Of all channels. */
static turn_range model_range(const ryle_folder *folder, const scheduled_model *scheduled,
                              double sample) {
  const phase_model *model = &scheduled->model;
  double seconds = (sample - model->epoch) * folder->span.problem.sample_seconds;
  if (!scheduled->channels)
    return (turn_range){
        model_turns(model->coefficients, model->terms, seconds - folder->most_delay),
        model_turns(model->coefficients, model->terms, seconds - folder->least_delay)};
  turn_range range = {INFINITY, -INFINITY};
  for (int64_t channel = 0; channel < folder->span.problem.channels; channel++) {
    double turns = model_turns(scheduled->channels + channel * model->terms, model->terms, seconds);
    range = (turn_range){fmin(range.least, turns), fmax(range.most, turns)};
  }
  return range;
}

static turn_range turns_at(const ryle_folder *folder, int64_t sample) {
  int64_t index = 0;
  while (index + 1 < folder->model_count && folder->models[index + 1].from <= sample) index++;
  turn_range range = model_range(folder, &folder->models[index], (double)sample);
  return (turn_range){fmin(fmax(range.least, -MOST_TURNS), MOST_TURNS),
                      fmin(fmax(range.most, -MOST_TURNS), MOST_TURNS)};
}

/* The sub-integrations that the first `samples` of the stream complete, and that they reach. */
static int64_t completed_by(const ryle_folder *folder, int64_t samples) {
  double turns = turns_at(folder, samples - 1).least - SPARE_TURNS;
  return max64(subintegration_of(&folder->span.problem, samples, whole_turns(turns)),
               folder->span.first_open);
}

static int64_t begun_by(const ryle_folder *folder, int64_t samples) {
  double turns = turns_at(folder, samples - 1).most + SPARE_TURNS;
  return max64(subintegration_of(&folder->span.problem, samples - 1, whole_turns(turns)) + 1,
               folder->begun);
}

int64_t ryle_folder_output_count(const ryle_folder *folder, int64_t times) {
  if (!folder || times <= 0) return 0;
  int64_t position = folder->span.position;
  return completed_by(folder, position + min64(times, INT64_MAX - position)) -
         folder->span.first_open;
}

void free_models(ryle_folder *folder, ryle_stream stream, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    if (!folder->models[i].channels) continue;
    ryle_stream_finish(folder->device, stream);
    ryle_free(folder->device, (void *)folder->models[i].model.channels);
    free(folder->models[i].channels);
  }
}

static ryle_status check_model(const ryle_folder *folder, const ryle_folder_phase *phase) {
  const folder_problem *problem = &folder->span.problem;
  double seconds = ((double)phase->from - phase->epoch) * problem->sample_seconds;
  for (int64_t row = 0; row < max64(phase->channels, 1); row++) {
    const double *coefficients = phase->coefficients + row * phase->terms;
    double turns = model_turns(coefficients, phase->terms, seconds);
    double turn = model_turns(coefficients, phase->terms, seconds + folder->period) - turns;
    if (!(fabs(turns) < MOST_TURNS) || !(fabs(turn - 1) <= PERIOD_TOLERANCE))
      return FAIL(RYLE_INVALID,
                  "the model has a phase of %g turns and a period of %g s; the config's is %g s",
                  turns, folder->period / turn, folder->period);
  }
  return RYLE_OK;
}

static ryle_status copy_channels(const ryle_folder *folder, const ryle_folder_phase *phase,
                                 scheduled_model *added) {
  int64_t count = folder->span.problem.channels * phase->terms, bytes = 0;
  added->channels = malloc((size_t)count * sizeof(double));
  if (!added->channels) return OUT_OF_MEMORY();
  memcpy(added->channels, phase->coefficients, (size_t)count * sizeof(double));
  ryle_status status = allocate_copy(folder->device, added->channels, count, sizeof(double),
                                     &added->model.channels, &bytes);
  if (status == RYLE_OK) return RYLE_OK;
  ryle_free(folder->device, (void *)added->model.channels);
  free(added->channels);
  return status;
}

ryle_status ryle_folder_set_phase(ryle_folder *folder, ryle_stream stream,
                                  const ryle_folder_phase *phase) {
  TRY(check_given("folder", folder));
  ryle_folder_phase ours;
  TRY(take_struct("phase", phase, &ours, sizeof ours));
  TRY(check_given("coefficients", ours.coefficients));
  TRY(check_range("terms", ours.terms, 2, PHASE_TERMS));
  int64_t channels = folder->span.problem.channels;
  if (ours.channels) TRY(check_range("channels", ours.channels, channels, channels));
  int64_t latest = folder->models[folder->model_count - 1].from;
  TRY(check_range("from", ours.from, max64(folder->span.position, latest), INT64_MAX));
  TRY(check_model(folder, &ours));
  scheduled_model *models =
      realloc(folder->models, (size_t)(folder->model_count + 1) * sizeof *models);
  if (!models) return OUT_OF_MEMORY();
  folder->models = models;
  scheduled_model added = {.from = ours.from, .model = {.epoch = ours.epoch, .terms = ours.terms}};
  memcpy(added.model.coefficients, ours.coefficients, (size_t)ours.terms * sizeof(double));
  if (ours.channels) TRY(copy_channels(folder, &ours, &added));
  models[folder->model_count++] = added;
  return RYLE_OK;
}

/* Moves `count` sub-integrations of `bytes` each out of their slots, which become empty. */
static ryle_status empty_slots(const ryle_folder *folder, ryle_stream stream, void *slots,
                               int64_t bytes, int64_t count, void *to) {
  for (int64_t done = 0, run; done < count; done += run) {
    int64_t slot = (folder->span.first_open + done) % folder->span.problem.slots;
    char *from = (char *)slots + slot * bytes;
    run = min64(count - done, folder->span.problem.slots - slot);
    TRY(ryle_copy(folder->device, stream, (char *)to + done * bytes, from, run * bytes));
    TRY(ryle_fill(folder->device, stream, from, 0, run * bytes));
  }
  return RYLE_OK;
}

static ryle_status give_out(ryle_folder *folder, ryle_stream stream, const ryle_folder_args *args,
                            int64_t count) {
  folder_span *span = &folder->span;
  int64_t bytes = subintegration_counts(&span->problem) * (int64_t)sizeof *span->counts;
  TRY(empty_slots(folder, stream, span->sums, bytes * span->problem.products, count, args->sums));
  TRY(empty_slots(folder, stream, span->counts, bytes, count, args->counts));
  span->first_open += count;
  return RYLE_OK;
}

static ryle_status check_output(const ryle_folder_args *args, int64_t count) {
  if (!count) return RYLE_OK;
  TRY(check_given("sums", args->sums));
  TRY(check_given("counts", args->counts));
  TRY(check_aligned("sums", args->sums, sizeof *args->sums));
  return check_aligned("counts", args->counts, sizeof *args->counts);
}

static ryle_status add_samples(ryle_folder *folder, ryle_stream stream, int64_t end) {
  folder_span *span = &folder->span;
  for (; span->position < end; span->position += span->times, span->first_time += span->times) {
    while (folder->model_count > 1 && folder->models[1].from <= span->position) {
      free_models(folder, stream, 1);
      memmove(folder->models, folder->models + 1,
              (size_t)--folder->model_count * sizeof *folder->models);
    }
    span->model = folder->models[0].model;
    span->times =
        (folder->model_count > 1 ? min64(folder->models[1].from, end) : end) - span->position;
    TRY(folder->variant->run(folder->state, stream, span));
  }
  return RYLE_OK;
}

ryle_status ryle_folder_run(ryle_folder *folder, ryle_stream stream, const ryle_folder_args *args) {
  TRY(check_given("folder", folder));
  folder_span *span = &folder->span;
  ryle_folder_args ours;
  TRY(take_struct("args", args, &ours, sizeof ours));
  TRY(check_given("samples", ours.samples));
  TRY(check_aligned("samples", ours.samples, sizeof *ours.samples));
  TRY(check_aligned("weights", ours.weights, sizeof *ours.weights));
  TRY(complete_times(span->problem.times, ours.first_time, &ours.times));
  int64_t end = span->position + ours.times;
  int64_t count = completed_by(folder, end) - span->first_open, begun = begun_by(folder, end);
  if (begun - span->first_open > span->problem.slots)
    return FAIL(RYLE_INVALID,
                "the phase reaches sub-integration %" PRId64 " while %lld is open; it must start "
                "near 0, and go on without a jump",
                begun - 1, span->first_open);
  TRY(check_output(&ours, count));
  span->samples = ours.samples;
  span->flags = ours.flags;
  span->weights = ours.weights;
  span->first_time = ours.first_time;
  TRY(add_samples(folder, stream, end));
  folder->begun = begun;
  return give_out(folder, stream, &ours, count);
}

ryle_status ryle_folder_flush(ryle_folder *folder, ryle_stream stream, const ryle_folder_args *args,
                              int64_t *subintegrations) {
  TRY(check_given("folder", folder));
  ryle_folder_args ours;
  TRY(take_struct("args", args, &ours, sizeof ours));
  int64_t count = max64(folder->begun - folder->span.first_open, 0);
  TRY(check_output(&ours, count));
  TRY(give_out(folder, stream, &ours, count));
  if (subintegrations) *subintegrations = count;
  return ryle_folder_reset(folder, stream);
}

ryle_status ryle_folder_reset(ryle_folder *folder, ryle_stream stream) {
  TRY(check_given("folder", folder));
  folder_span *span = &folder->span;
  free_models(folder, stream, folder->model_count);
  folder->models[0] =
      (scheduled_model){.model = {.terms = 2, .coefficients = {0, 1 / folder->period}}};
  folder->model_count = 1;
  folder->begun = span->position = span->first_open = 0;
  int64_t bytes =
      span->problem.slots * subintegration_counts(&span->problem) * (int64_t)sizeof *span->counts;
  TRY(ryle_fill(folder->device, stream, span->sums, 0, bytes * span->problem.products));
  return ryle_fill(folder->device, stream, span->counts, 0, bytes);
}
