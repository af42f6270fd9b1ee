/* Opening a job: its input, its tables and its device. */
#include "support/job.h"

#include "core/integers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double ARCSECOND = M_PI / (180 * 3600);

static ryle_status check_options(const invocation *call, const job_options *options) {
  if (options->roll_seconds > 0 && call->output) TRY(check_rolled_files(call));
  if (fabs(options->channelizer.ut1_utc) > 1)
    return FAIL(RYLE_INVALID, "`ut1-utc` is %g s, but UT1 stays within 0.9 s of UTC",
                options->channelizer.ut1_utc);
  if (hypot(options->polar_motion[0], options->polar_motion[1]) > 2)
    return FAIL(RYLE_INVALID, "`polar-motion` is in arcseconds, and stays below 1");
  return RYLE_OK;
}

/* A table lists either the selected receivers or the recording's. */
static ryle_status read_antennas(const invocation *call, const job_options *options,
                                 open_job *opened) {
  TRY(ryle_antennas_read(options->antennas, option_given(call, "site") ? &options->site : NULL,
                         &opened->table));
  const ryle_antennas *table = opened->table;
  int64_t receivers = opened->input.shape.receivers, first = 0;
  if (table->count != receivers) {
    first = options->input.receivers.first;
    if (!option_given(call, "select-receivers") || first + receivers > table->count)
      return FAIL(RYLE_BAD_DATA,
                  "%s lists %" PRId64 " antennas, but the input has %" PRId64 " receiver%s%s",
                  options->antennas, table->count, receivers, plural(receivers),
                  input_may_be_receivers(call, &opened->input)
                      ? "; `side-by-side` makes each file one"
                      : "");
  }
  opened->antennas = *table;
  opened->antennas.count = receivers;
  opened->antennas.names += first;
  opened->antennas.positions += 3 * first;
  if (table->delays) opened->antennas.delays += 2 * first;
  opened->channelizer.antennas = &opened->antennas;
  opened->table_names = table->names;
  opened->table_shape.receivers = table->count;
  opened->first_row = first;
  return RYLE_OK;
}

static ryle_status read_delays(const char *path, open_job *opened) {
  ryle_shape shape = opened->table_shape;
  TRY(input_require(&opened->input, RYLE_FACT_RATE, "`delays`"));
  opened->delays = calloc((size_t)(shape.receivers * shape.polarizations), sizeof(double));
  if (!opened->delays) return OUT_OF_MEMORY();
  opened->channelizer.delays = opened->delays + opened->first_row * shape.polarizations;
  return ryle_delays_read(path, opened->table_names, shape, opened->delays);
}

ryle_status job_read_gains(const char *path, const open_job *opened, float **all,
                           const float **selected) {
  const ryle_channelizer_config *bank = &opened->channelizer;
  ryle_shape shape = opened->table_shape;
  int64_t kept = bank->kept ? bank->kept : bank->channels - bank->first_kept;
  if (kept > 0 && kept <= 65536) shape.channels *= kept; /* else the job refuses it */
  int64_t row = 2 * shape.polarizations * shape.channels;
  *all = calloc((size_t)shape.receivers, (size_t)row * sizeof **all);
  if (!*all) return OUT_OF_MEMORY();
  *selected = *all + opened->first_row * row;
  return ryle_gains_read(path, opened->table_names, shape, *all);
}

static bool go_on(void *label, int64_t done, int64_t total) {
  show_progress(label, (double)done, (double)total, "samples");
  return !interrupted();
}

/* Packets have a monitor, which ends them only after what has arrived. */
static bool go_on_reading(void *context, int64_t done, int64_t total) {
  const open_job *opened = context;
  if (opened->input.packets) return true;
  return ryle_team_rank(opened->team) ? !interrupted() : go_on(opened->name, done, total);
}

ryle_job job_of(const invocation *call, const job_options *options) {
  return (ryle_job){.size = sizeof(ryle_job),
                    .path = call->output,
                    .replace = call->force,
                    .block_times = options->block_times,
                    .progress = go_on,
                    .context = call->argv[1],
                    .roll_seconds = options->roll_seconds};
}

static ryle_status set_phase_centre(const job_options *options, open_job *opened) {
  if (!opened->antennas.site) return FAIL(RYLE_INVALID, "`phase-centre` needs `site`");
  TRY(input_require(&opened->input, RYLE_FACT_RATE | RYLE_FACT_FREQUENCY | RYLE_FACT_START,
                    "`phase-centre`"));
  opened->phase_centre = options->phase_centre;
  opened->channelizer.phase_centre = &opened->phase_centre;
  if (!isnan(opened->phase_centre.ra)) return RYLE_OK;
  return ryle_sun_direction(opened->input.start, &opened->phase_centre);
}

ryle_status job_open(const invocation *call, const job_options *options, open_job *opened) {
  *opened = (open_job){.job = job_of(call, options),
                       .name = call->argv[1],
                       .input.size = sizeof opened->input,
                       .channelizer = options->channelizer};
  opened->job.progress = go_on_reading;
  opened->job.context = opened;
  TRY(check_options(call, options));
  ryle_channelizer_config *config = &opened->channelizer;
  config->size = sizeof *config;
  config->first_kept = options->keep.first;
  config->kept = options->keep.count;
  config->polar_x = options->polar_motion[0] * ARCSECOND;
  config->polar_y = options->polar_motion[1] * ARCSECOND;
  if (options->preceding.size) config->preceding = &options->preceding;

  if (options->in_team) TRY(ryle_team_open(&opened->team));
  input_options input = options->input;
  input.config.team = opened->team;
  input.config.split_receivers = config->dither;
  TRY(open_input(&input, call, &opened->job.reader));
  TRY(ryle_reader_describe(opened->job.reader, &opened->input));
  opened->table_shape = opened->input.shape;
  if (options->antennas) TRY(read_antennas(call, options, opened));
  if (options->delays) TRY(read_delays(options->delays, opened));
  return option_given(call, "phase-centre") ? set_phase_centre(options, opened) : RYLE_OK;
}

ryle_status job_ready(const char *device, open_job *opened) {
  int gpus = 0; /* the ranks on one machine take them in turn */
  char own[32];
  if (opened->team && (!device || !strcmp(device, "auto") || !strcmp(device, "cuda")) &&
      ryle_device_count(RYLE_CUDA, &gpus) == RYLE_OK && gpus > 1) {
    snprintf(own, sizeof own, "cuda:%d", ryle_team_local_rank(opened->team) % gpus);
    device = own;
  }
  TRY(ryle_device_open(device, &opened->job.device));
  catch_interrupts();
  return RYLE_OK;
}

void job_close(open_job *opened) {
  ryle_device_close(opened->job.device);
  ryle_reader_close(opened->job.reader);
  ryle_antennas_free(opened->table);
  free(opened->delays);
  free(opened->new_gains);
  ryle_beams_free(opened->new_beams);
}

ryle_status job_leave(open_job *opened, ryle_status status) {
  job_close(opened);
  return ryle_team_close(opened->team, status);
}
