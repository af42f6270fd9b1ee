/* The folding job's other source: sigproc files, whose samples are detected already. */
#ifndef RYLE_PIPELINE_PULSAR_INCOHERENT_H
#define RYLE_PIPELINE_PULSAR_INCOHERENT_H

#include "formats/pulsar/power_reader.h"
#include "pipeline/pulsar/series.h"
#include "pipeline/twin.h"

typedef struct {
  series_format output;
  const ryle_job *job;
  power_reader reader;
  double dm;
  ryle_device *cpu;
  twin_buffer samples, flags;
} incoherent_source;

/* Call incoherent_free whatever the outcome. The source must not move after this, and the job must
 * outlive it. */
ryle_status incoherent_open(incoherent_source *source, const ryle_job *job,
                            const ryle_dedispersion_config *config,
                            const ryle_sigproc_input *input);
void incoherent_free(incoherent_source *source);

/* Runs the whole input through `next`, and fills its part of `result`. */
ryle_status incoherent_run(incoherent_source *source, consumer next, ryle_pulsar_result *result);

#endif
