/* The dedispersing job: coherent source -> search files. */
#include "core/arguments.h"
#include "pipeline/drain.h"
#include "pipeline/pulsar/coherent.h"
#include "pipeline/pulsar/search_files.h"
#include "pipeline/roll.h"

typedef struct {
  ryle_dedisperse_config config;
  coherent_source source;
  drain downloads;
  search_files files;
  series_format shown; /* with the start of the open files */
  const char *const *paths;
  roll schedule;
  name_list names;
  int64_t written, flagged;
} dedispersing;

/* The flags, if any, follow the samples. */
typedef struct {
  int64_t times;
  float level;
  float *values; /* the slot's, which the writer may change */
  const uint8_t *flags;
} block_note;

/* Restores the level, and makes flagged samples 0. */
static void finish_values(dedispersing *job, const block_note *note) {
  const series_format *format = &job->source.output;
  int64_t parts = format->detection == RYLE_VOLTAGES ? 2 : 1;
  int64_t planes = format->dm_count * format->receivers * format->products;
  for (int64_t row = 0; row < planes * format->channels; row++) {
    float *values = note->values + row * format->times * parts;
    for (int64_t i = 0; note->level != 1 && i < note->times * parts; i++) values[i] *= note->level;
    if (!note->flags) continue;
    int64_t flag_row =
        row / format->channels / format->products * format->channels + row % format->channels;
    for (int64_t t = 0; t < note->times; t++) {
      if (!note->flags[flag_row * format->times + t]) continue;
      values[t * parts] = values[t * parts + parts - 1] = 0;
      job->flagged++;
    }
  }
}

static ryle_status open_files(dedispersing *job) {
  series_format *shown = &job->shown;
  ryle_time start = job->source.output.start;
  if (ryle_time_is_known(start))
    shown->start = ryle_time_add(start, (double)job->written * shown->sample_seconds);
  TRY(roll_names(&job->schedule, job->paths, shown->dm_count * shown->receivers, &job->names));
  return search_files_create(&job->files, shown, job->names.names, job->source.front.job.replace,
                             job->config.bits);
}

static ryle_status write_block(void *context, const void *data, const void *slot_note) {
  dedispersing *job = context;
  const block_note *note = slot_note;
  finish_values(job, note);
  if (roll_advance(&job->schedule, job->written)) {
    search_files full = job->files;
    job->files = (search_files){0};
    TRY(search_files_close(&full, RYLE_OK));
    TRY(open_files(job));
  }
  job->written += note->times;
  return search_files_write(&job->files, data, note->times);
}

static ryle_status take_block(void *context, const flow_block *block) {
  dedispersing *job = context;
  lane on = job->source.output.on;
  int64_t bytes = job->source.info.output_bytes;
  int64_t flag_bytes = block->flags ? job->source.info.output_flag_bytes : 0;
  drain_slot *slot;
  TRY(drain_reserve(&job->downloads, &slot));
  *(block_note *)slot->note =
      (block_note){block->times, (float)job->source.output.level, slot->data.host,
                   block->flags ? (uint8_t *)slot->data.host + bytes : NULL};
  TRY(ryle_copy(on.device, on.stream, slot->data.device, block->samples, bytes));
  if (block->flags)
    TRY(ryle_copy(on.device, on.stream, (char *)slot->data.device + bytes, block->flags,
                  flag_bytes));
  return drain_send(&job->downloads, slot, bytes + flag_bytes);
}

static ryle_status run(dedispersing *job, const ryle_job *given, ryle_pulsar_result *result) {
  const ryle_dedisperse_config *config = &job->config;
  coherent_source *source = &job->source;
  const series_format *format = &source->output;
  const char *const *paths = config->paths;
  if (config->bits && config->bits != 8 && config->bits != 32)
    return FAIL(RYLE_INVALID, "bits is %" PRId64 "; it must be 8 or 32", config->bits);
  TRY(coherent_open(source, given, config->dedispersion, config->align));
  TRY(choose_paths(&source->front.job, &paths, format->dm_count * format->receivers));
  job->paths = paths;
  job->shown = *format;
  job->schedule = roll_of(source->front.job.roll_seconds, 1 / format->sample_seconds, 1);
  TRY(open_files(job));
  TRY(drain_init(&job->downloads, format->on,
                 source->info.output_bytes + source->info.output_flag_bytes, sizeof(block_note),
                 write_block, job));
  return coherent_run(source, (consumer){take_block, job}, result);
}

ryle_status ryle_dedisperse(const ryle_job *job, const ryle_dedisperse_config *config,
                            ryle_pulsar_result *result) {
  dedispersing ours = {0};
  ryle_pulsar_result outcome = {0};
  TRY(take_struct("config", config, &ours.config, sizeof ours.config));
  if (result) TRY(give_struct("result", result, &outcome, sizeof outcome));
  ryle_status status = drain_close(&ours.downloads, run(&ours, job, &outcome));
  const series_format *format = &ours.source.output;
  int64_t rows = format->dm_count * format->receivers * format->products * format->channels;
  if (!status) outcome.flagged = (double)ours.flagged / (double)rows / (double)outcome.output_times;
  status = search_files_close(&ours.files, status);
  name_list_free(&ours.names);
  coherent_free(&ours.source);
  return status || !result ? status : give_struct("result", result, &outcome, sizeof outcome);
}
