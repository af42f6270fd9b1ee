/* The source of both pulsar jobs: front end -> [beam stage] -> dedisperser, all on one device. */
#ifndef RYLE_PIPELINE_PULSAR_COHERENT_H
#define RYLE_PIPELINE_PULSAR_COHERENT_H

#include "pipeline/beams/stage.h"
#include "pipeline/pulsar/series.h"

typedef struct {
  series_format output;
  ryle_dedispersion_config config;
  front_end front;
  beam_stage beams;
  const flow_format *input; /* the dedisperser's */
  ryle_dedisperser *dedisperser;
  ryle_dedisperser_info info;
  void *samples;
  uint8_t *flags;
  bool flagged; /* some input was, so far */
  int64_t made;
  consumer next;
} coherent_source;

/* Call coherent_free whatever the outcome. The source must not move after this. */
ryle_status coherent_open(coherent_source *source, const ryle_job *job,
                          const ryle_dedispersion_config *config, bool align);
void coherent_free(coherent_source *source);

/* Runs the whole input through `next`, and fills its part of `result`. */
ryle_status coherent_run(coherent_source *source, consumer next, ryle_pulsar_result *result);

#endif
