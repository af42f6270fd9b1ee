/* Candidates as CSV, and as heimdall writes them. Each block is flushed at once, for a program that
 * follows the file. */
#include "formats/output.h"
#include "pipeline/sinks/labels.h"

#include <ryle/search.h>

#include <inttypes.h>
#include <math.h>

static const char CSV_HEADING[] =
    "snr,dm,time,width,beam,utc,ra,dec,sample,width_samples,members,beams\n";

typedef struct {
  ryle_output *file;
} table_state;

static ryle_status create_file(sink *self) {
  table_state *state = self->state;
  return ryle_output_create(self->paths[0], self->config->replace, &state->file);
}

static ryle_status create_csv(sink *self) {
  TRY(create_file(self));
  TRY(ryle_output_print(((table_state *)self->state)->file, "%s", CSV_HEADING));
  return output_flush(((table_state *)self->state)->file, sizeof CSV_HEADING - 1, 1, NULL);
}

/* What the input does not tell stays empty. */
static ryle_status print_row(const sink *self, const ryle_candidate *own) {
  ryle_output *file = ((table_state *)self->state)->file;
  ryle_time start = self->stream->input_start;
  char utc[RYLE_TIME_TEXT_BYTES] = "";
  if (ryle_time_is_known(start)) TRY(ryle_time_format(ryle_time_add(start, own->time), 6, utc));
  TRY(ryle_output_print(file, "%.2f,%.6g,%.9f,%.6g,%" PRId64 ",%s,", own->snr, own->dm, own->time,
                        own->width, own->beam, utc));
  sink then = *self;
  receiver_label label;
  then.first_time = own->sample;
  TRY(label_receiver(&then, own->beam, &label));
  /* Headers that lack a direction have zeros. */
  bool located = label.located && (label.direction.ra != 0 || label.direction.dec != 0);
  TRY(located ? ryle_output_print(file, "%.7f,%.7f", label.direction.ra * 180 / M_PI,
                                  label.direction.dec * 180 / M_PI)
              : ryle_output_print(file, ","));
  return ryle_output_print(file, ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 "\n", own->sample,
                           own->width_samples, own->members, own->beams);
}

/* Several beams add the columns of heimdall's coincidencer, which counts them from 1. Its mask has
 * room for only 32, so here it has the best beam alone. */
static ryle_status print_heimdall_row(const sink *self, const ryle_candidate *own) {
  ryle_output *file = ((table_state *)self->state)->file;
  TRY(ryle_output_print(
      file, "%g\t%" PRId64 "\t%.6f\t%ld\t%" PRId64 "\t%g\t%" PRId64 "\t%" PRId64 "\t%" PRId64,
      own->snr, own->sample, own->time, lround(log2((double)own->width_samples)), own->trial,
      own->dm, own->members, own->first_sample, own->last_sample));
  if (receivers_per_dm(self->stream) > 1)
    TRY(ryle_output_print(file, "\t%" PRId64 "\t%u\t%" PRId64 "\t%g\t%" PRId64, own->beams,
                          1u << own->beam % 32, own->beam + 1, own->snr, own->beam + 1));
  return ryle_output_print(file, "\n");
}

static ryle_status write_rows(sink *self, const stream_block *block,
                              ryle_status (*print)(const sink *, const ryle_candidate *)) {
  for (int64_t i = block->first_time; i < block->first_time + block->times; i++)
    TRY(print(self, (const ryle_candidate *)block->values + i));
  return output_flush(((table_state *)self->state)->file, 0, 1, NULL);
}

static ryle_status write_csv(sink *self, const stream_block *block) {
  return write_rows(self, block, print_row);
}

static ryle_status write_heimdall(sink *self, const stream_block *block) {
  return write_rows(self, block, print_heimdall_row);
}

static ryle_status close_file(sink *self, ryle_status status) {
  table_state *state = self->state;
  status = ryle_output_close(state->file, status);
  state->file = NULL;
  return status;
}

const sink_kind candidate_csv_sink = {
    .contents = TAKES_CANDIDATES,
    .extensions = {".csv"},
    .by_default = true,
    .state_bytes = sizeof(table_state),
    .create = create_csv,
    .write = write_csv,
    .close = close_file,
};

const sink_kind heimdall_sink = {
    .contents = TAKES_CANDIDATES,
    .extensions = {".cand"},
    .state_bytes = sizeof(table_state),
    .create = create_file,
    .write = write_heimdall,
    .close = close_file,
};
