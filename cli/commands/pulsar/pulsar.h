/* What `ryle dedisperse` and `ryle fold` share. */
#ifndef RYLE_CLI_COMMANDS_PULSAR_PULSAR_H
#define RYLE_CLI_COMMANDS_PULSAR_PULSAR_H

#include "commands/beamform/beamform.h"
#include "support/path_list.h"

#include <ryle/pulsar.h>

typedef struct {
  job_options job;
  beam_options beams;
  ryle_dedispersion_config config;
} pulsar_options;

/* Their offsets are into pulsar_options. */
extern const option product_options[], transform_options[];

/* Rows of a command's groups, whose settings start with a pulsar_options. */
#define PULSAR_OPTION_GROUPS                                                                       \
  {"Samples", product_options, 0}, {"Transforms", transform_options, 0},                           \
      {"Beams, with --antennas (without, --direction labels the files)", direction_options,        \
       offsetof(pulsar_options, beams)},                                                           \
      {"Array", array_options, offsetof(pulsar_options, job)},                                     \
      INPUT_OPTION_GROUP(pulsar_options, job.input)

typedef struct {
  open_job opened;
  beam_set set;      /* zeros without --antennas */
  int64_t receivers; /* or beams */
  path_list outputs, pictures;
} pulsar_session;

/* Opens voltages, and completes the options' config. Call pulsar_close whatever the outcome. */
ryle_status pulsar_open(const invocation *call, pulsar_options *options, pulsar_session *session);
void pulsar_close(pulsar_session *session);

json_t *paths_json(const path_list *list);

/* Prints the result. It takes over `more`, an object with the command's own
 * members, and `summary` says what was done. */
ryle_status pulsar_report(const invocation *call, const pulsar_options *options,
                          const pulsar_session *session, const ryle_pulsar_result *result,
                          const char *summary, json_t *more);

#endif
