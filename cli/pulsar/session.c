/* From the options to an open input, its beams, and the names of the files. */
#include "core/integers.h"
#include "pulsar/pulsar.h"

#include <ryle/output.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static ryle_status open_beams(const invocation *call, pulsar_options *options,
                              pulsar_session *session) {
  const open_job *opened = &session->opened;
  ryle_dedispersion_config *config = &options->config;
  TRY(input_require(&opened->input, RYLE_FACT_FREQUENCY, "a beam"));
  TRY(choose_beams(call, &options->beams, opened, &session->beams));
  session->taper = calloc((size_t)opened->antennas.count, sizeof *session->taper);
  if (!session->taper) return OUT_OF_MEMORY();
  TRY(choose_taper(&options->beams, opened, session->taper));
  if (options->gains) TRY(job_read_gains(options->gains, opened, &session->gains, &config->gains));
  job_allow_reload(&session->opened, options->gains, NULL, NULL);
  config->beams = session->beams;
  config->taper = session->taper;
  session->receivers = session->beams->count;
  const char *table = options->beams.table_output;
  const char *others[] = {options->job.antennas, options->beams.table, options->gains,
                          call->output};
  if (!table) return RYLE_OK;
  TRY(ryle_output_check(table, call->force, call->arguments, call->argument_count));
  return ryle_output_check(table, call->force, others, COUNT_OF(others));
}

ryle_status pulsar_open(const invocation *call, pulsar_options *options, pulsar_session *session) {
  ryle_dedispersion_config *config = &options->config;
  const ryle_reader_info *input = &session->opened.input;
  for (const option *each = direction_options; each->name && !options->job.antennas; each++)
    if (option_given(call, each->name) && strcmp(each->name, "direction") != 0)
      return FAIL(RYLE_INVALID, "--%s needs --antennas", each->name);
  if (options->gains && !options->job.antennas)
    return FAIL(RYLE_INVALID, "--gains needs --antennas");
  TRY(job_open(call, &options->job, &session->opened));
  bool dispersed = config->dm != 0 || config->dms;
  TRY(input_require(input, RYLE_FACT_RATE | (dispersed ? RYLE_FACT_FREQUENCY : 0), "dedispersion"));
  if (call->output && !ryle_path_has_extension(call->output, ".npy"))
    TRY(input_require(input, RYLE_FACT_START | RYLE_FACT_FREQUENCY, call->output));
  config->channelizer = &session->opened.channelizer;
  session->receivers = input->shape.receivers;
  return options->job.antennas ? open_beams(call, options, session) : RYLE_OK;
}

static void free_paths(path_list *list) {
  for (int64_t i = 0; list->paths && i < list->count; i++) free(list->paths[i]);
  free(list->paths);
}

void pulsar_close(pulsar_session *session) {
  free_paths(&session->outputs);
  free_paths(&session->pictures);
  free(session->gains);
  free(session->taper);
  ryle_beams_free(session->beams);
  job_close(&session->opened);
}

static char *numbered_path(const char *path, const ryle_dedispersion_config *config, int64_t dm,
                           int64_t receiver, int64_t receivers) {
  const char *extension = strrchr(path, '.');
  if (!extension || strchr(extension, '/')) extension = path + strlen(path);
  char dm_text[40] = "", receiver_text[24] = "", *named;
  if (config->dm_count > 1) snprintf(dm_text, sizeof dm_text, "_dm%.10g", config->dms[dm]);
  if (receivers > 1)
    snprintf(receiver_text, sizeof receiver_text, "_%0*" PRId64,
             snprintf(NULL, 0, "%" PRId64, receivers - 1), receiver);
  int length = asprintf(&named, "%.*s%s%s%s", (int)(extension - path), path, dm_text, receiver_text,
                        extension);
  return length < 0 ? NULL : named;
}

ryle_status name_outputs(const invocation *call, const pulsar_options *options, const char *path,
                         int64_t receivers, path_list *list) {
  const char *tables[] = {options->job.antennas, options->job.delays, options->gains,
                          options->beams.table};
  bool single = ryle_path_has_extension(path, ".npy");
  list->count = single ? 1 : max64(options->config.dm_count, 1) * receivers;
  list->paths = calloc((size_t)list->count, sizeof *list->paths);
  if (!list->paths) return OUT_OF_MEMORY();
  if (list->count > 1) allow_many_files();
  for (int64_t i = 0; i < list->count; i++) {
    char *named = list->paths[i] =
        single ? strdup(path)
               : numbered_path(path, &options->config, i / receivers, i % receivers, receivers);
    if (!named) return OUT_OF_MEMORY();
    for (int64_t earlier = i % receivers; earlier < i; earlier += receivers)
      if (!strcmp(named, list->paths[earlier]))
        return FAIL(RYLE_INVALID, "two DMs would both be written to %s", named);
    TRY(ryle_output_check(named, call->force, call->arguments, call->argument_count));
    TRY(ryle_output_check(named, call->force, tables, COUNT_OF(tables)));
  }
  return RYLE_OK;
}
