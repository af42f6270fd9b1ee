#include "pipeline/pulsar/fold_sink.h"

#include "core/arguments.h"
#include "core/integers.h"
#include "formats/pulsar/pulsar_png.h"

#include <math.h>
#include <stdlib.h>

static int64_t piece_counts(const fold_sink *sink) {
  return sink->folding->receivers * sink->folding->channels * sink->folding->bins;
}

static ryle_status open_files(fold_sink *sink) {
  if (sink->paths)
    TRY(roll_names(&sink->schedule, sink->paths, sink->folding->receivers, &sink->names));
  return archives_create(&sink->files, sink->spin, sink->folding->bins, sink->names.names,
                         sink->replace);
}

/* All files state the same start, from which their sub-integrations' offsets count. */
static ryle_status roll_over(fold_sink *sink) {
  if (!sink->files.count || !roll_advance(&sink->schedule, (int64_t)sink->middle)) return RYLE_OK;
  archives full = sink->files;
  sink->files = (archives){0};
  TRY(archives_close(&full, RYLE_OK));
  TRY(open_files(sink));
  sink->files.count = full.count;
  return RYLE_OK;
}

ryle_status fold_sink_create(fold_sink *sink, const ryle_job *job, const ryle_fold_config *config,
                             const ryle_folder_config *folding, const spin_model *spin) {
  *sink = (fold_sink){.config = config, .folding = folding, .spin = spin, .replace = job->replace};
  const char *const *paths = config->paths;
  if (paths || job->path) TRY(choose_paths(job, &paths, folding->receivers));
  sink->views = calloc((size_t)folding->receivers, sizeof *sink->views);
  if (!sink->views) return OUT_OF_MEMORY();
  for (int64_t receiver = 0; receiver < folding->receivers; receiver++) {
    if (config->pictures) {
      TRY(check_given("a picture's path", config->pictures[receiver]));
      TRY(check_pulsar_png(config->pictures[receiver]));
      TRY(ryle_output_check(config->pictures[receiver], job->replace, NULL, 0));
    }
    TRY(overview_init(&sink->views[receiver], spin->format, folding->bins));
  }
  if (config->subintegration_seconds == 0 && !config->subintegration_turns) {
    sink->whole_sums = calloc((size_t)(piece_counts(sink) * folding->products), sizeof(double));
    sink->whole_counts = calloc((size_t)piece_counts(sink), sizeof(int64_t));
    if (!sink->whole_sums || !sink->whole_counts) return OUT_OF_MEMORY();
  }
  if (job->roll_seconds != 0 && sink->whole_sums)
    return FAIL(RYLE_INVALID, "files that roll over need sub-integrations");
  sink->paths = paths;
  sink->schedule = roll_of(job->roll_seconds, 1 / spin->format->sample_seconds, 1);
  return open_files(sink);
}

static ryle_status find_middle(fold_sink *sink, int64_t samples) {
  int64_t turns = sink->folding->subintegration_turns, times = sink->folding->subintegration_times;
  double period;
  if (turns)
    return spin_find(sink->spin, ((double)sink->pieces + 0.5) * (double)turns, &sink->middle,
                     &period);
  int64_t first = sink->pieces * times;
  sink->middle = (double)first + (double)(min64(times, samples - first) - 1) / 2;
  return RYLE_OK;
}

static ryle_status write_piece(fold_sink *sink, const double *sums, const int64_t *counts,
                               const fold_note *note) {
  const ryle_folder_config *folding = sink->folding;
  int64_t plane = folding->channels * folding->bins, folded = 0;
  for (int64_t i = 0; i < piece_counts(sink); i++) folded += counts[i];
  if (!folded && note->last && folding->subintegration_turns && sink->pieces) return RYLE_OK;
  TRY(find_middle(sink, note->samples));
  TRY(roll_over(sink));
  sink->folded += folded;
  sink->pieces++;
  for (int64_t receiver = 0; receiver < folding->receivers; receiver++)
    overview_add(&sink->views[receiver], sums + receiver * folding->products * plane,
                 counts + receiver * plane);
  if (!sink->whole_sums)
    return archives_write(&sink->files, &(subintegration){sums, counts, note->level, sink->middle});
  for (int64_t i = 0; i < piece_counts(sink); i++) sink->whole_counts[i] += counts[i];
  for (int64_t i = 0; i < piece_counts(sink) * folding->products; i++)
    sink->whole_sums[i] += note->level * sums[i];
  return RYLE_OK;
}

ryle_status fold_sink_write(fold_sink *sink, const double *sums, const int64_t *counts,
                            const fold_note *note) {
  for (int64_t piece = 0; piece < note->pieces; piece++)
    TRY(write_piece(sink, sums + piece * piece_counts(sink) * sink->folding->products,
                    counts + piece * piece_counts(sink), note));
  return RYLE_OK;
}

ryle_status fold_sink_finish(fold_sink *sink, ryle_pulsar_result *result) {
  const ryle_folder_config *folding = sink->folding;
  const ryle_fold_config *config = sink->config;
  if (!sink->folded) return FAIL(RYLE_BAD_DATA, "every sample is missing or flagged");
  subintegration whole = {sink->whole_sums, sink->whole_counts, 1,
                          (double)(result->output_times - 1) / 2};
  if (sink->whole_sums) TRY(archives_write(&sink->files, &whole));
  picture_request request = {.replace = sink->replace,
                             .period = folding->period,
                             .piece_seconds =
                                 (double)folding->subintegration_times * folding->sample_seconds};
  if (folding->subintegration_turns) {
    double turns, period;
    TRY(spin_at(sink->spin, 0, &turns, &period));
    request.first_seconds = -turns * period;
    request.piece_seconds = (double)folding->subintegration_turns * period;
  }
  for (int64_t receiver = 0; receiver < folding->receivers; receiver++) {
    ryle_pulse pulse;
    request.path = config->pictures ? config->pictures[receiver] : NULL;
    TRY(overview_finish(&sink->views[receiver], &request, &pulse));
    if (config->pulses) config->pulses[receiver] = pulse;
  }
  double rows = (double)(folding->receivers * folding->channels);
  result->flagged = 1 - (double)sink->folded / rows / (double)result->output_times;
  result->subintegrations = sink->files.count;
  return RYLE_OK;
}

ryle_status fold_sink_close(fold_sink *sink, ryle_status status) {
  for (int64_t receiver = 0; sink->views && receiver < sink->folding->receivers; receiver++)
    overview_free(&sink->views[receiver]);
  name_list_free(&sink->names);
  free(sink->views);
  free(sink->whole_sums);
  free(sink->whole_counts);
  return archives_close(&sink->files, status);
}
