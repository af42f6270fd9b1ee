/* The search's side output: a picture for each path, or fewer. */
#include "formats/pulsar/candidate_png.h"
#include "formats/pulsar/pulsar_png.h"
#include "pipeline/sinks/sink.h"

#include "core/error.h"

#include <ryle/output.h>

/* The pictures are drawn at the end, but what would hinder that is told now. */
static ryle_status check_pictures(sink *self) {
  for (int64_t i = 0; i < self->stream->total_times; i++) {
    TRY(check_pulsar_png(self->paths[i]));
    TRY(ryle_output_check(self->paths[i], self->config->replace, NULL, 0));
  }
  return RYLE_OK;
}

static ryle_status draw(sink *self, const stream_block *block) {
  const candidate_picture *burst = block->values;
  ryle_time time = self->stream->input_start;
  if (ryle_time_is_known(time)) time = ryle_time_add(time, burst->candidate.time);
  return write_candidate_png(self->paths[block->position], self->config->replace, burst, time);
}

const sink_kind candidate_picture_sink = {
    .contents = TAKES_CANDIDATES,
    .create = check_pictures,
    .write = draw,
};
