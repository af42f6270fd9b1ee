/* Profiles as fold-mode PSRFITS, one archive for each receiver. All files of a run state the same
 * start, from which their sub-integrations' offsets count. */
#include "pipeline/sinks/labels.h"
#include "pipeline/sinks/profiles.h"
#include "pipeline/stages/fold/spin.h"

#include <math.h>

typedef struct {
  profiles view;
  psrfits **files;
  float *weights; /* [channel] */
} archive_state;

/* A channel's weight is its seconds of data. Returns the most of any. */
static double weigh_channels(const sink *self, const int64_t *counts) {
  const archive_state *state = self->state;
  const stream_info *stream = self->stream;
  double most = 0;
  for (int64_t channel = 0; channel < stream->shape.channels; channel++) {
    int64_t count = 0;
    for (int64_t bin = 0; bin < stream->bins; bin++) count += counts[channel * stream->bins + bin];
    double seconds = (double)count / WEIGHT_STEPS * stream->spin->stream->interval;
    state->weights[channel] = (float)seconds;
    most = fmax(most, seconds);
  }
  return most;
}

static ryle_status write_rows(sink *self, const subintegration *folded) {
  const archive_state *state = self->state;
  const stream_info *stream = self->stream;
  const spin_model *spin = stream->spin;
  const stream_band *band = &stream->band;
  psrfits_profiles row = {.weights = state->weights};
  double turns, sample = folded->middle;
  TRY(spin_at(spin, sample, &turns, &row.period));
  TRY(spin_find(spin, floor(turns + 0.25), &sample, &row.period));
  /* PSRFITS refers aligned channels to the band's centre. */
  double centre = (band->frequencies[0] + band->frequencies[band->count - 1]) / 2;
  row.offset =
      (sample + 0.5) * spin->stream->interval + delay_after_highest(band, spin->dm, centre);
  int64_t plane = band->count * stream->bins;
  for (int64_t receiver = 0; receiver < stream->shape.receivers; receiver++) {
    row.seconds = weigh_channels(self, folded->counts + receiver * plane);
    row.profiles = folded->means + receiver * stream->shape.polarizations * plane;
    TRY(psrfits_write_profiles(state->files[receiver], &row));
  }
  return RYLE_OK;
}

static ryle_status open_archives(sink *self) {
  archive_state *state = self->state;
  ryle_shape shape = self->stream->shape;
  TRY(stage_alloc(self->owner, shape.receivers, sizeof(psrfits *), (void *)&state->files));
  TRY(stage_alloc(self->owner, shape.channels, sizeof *state->weights, (void *)&state->weights));
  return profiles_open(self, write_rows);
}

static ryle_status create(sink *self) {
  archive_state *state = self->state;
  const stream_info *stream = self->stream;
  const spin_model *spin = stream->spin;
  TRY(check_start(self));
  TRY(check_spacing(self, &(double){0}));
  for (int64_t receiver = 0; receiver < stream->shape.receivers; receiver++) {
    psrfits_config header;
    TRY(label_psrfits(self, receiver, &header));
    header.start = spin->start;
    header.aligned = true;
    header.bins = stream->bins;
    header.sample_seconds = spin->period / (double)stream->bins;
    header.polyco = spin->polyco;
    if (spin->polyco && !(header.source && *header.source)) header.source = spin->polyco->pulsar;
    TRY(psrfits_create(&header, &state->files[receiver]));
  }
  return RYLE_OK;
}

static ryle_status checkpoint(sink *self) {
  archive_state *state = self->state;
  for (int64_t i = 0; i < self->stream->shape.receivers; i++) TRY(psrfits_flush(state->files[i]));
  return RYLE_OK;
}

static ryle_status close_archives(sink *self, ryle_status status) {
  archive_state *state = self->state;
  for (int64_t receiver = 0; receiver < self->stream->shape.receivers; receiver++) {
    status = psrfits_close(state->files[receiver], status);
    state->files[receiver] = NULL;
  }
  return status;
}

const sink_kind archive_sink = {
    .contents = TAKES_PROFILES,
    .extensions = {".fits", ".ar", ".rf"},
    .file_each = always,
    .state_bytes = sizeof(archive_state),
    .open = open_archives,
    .create = create,
    .write = profiles_write,
    .finish = profiles_finish,
    .checkpoint = checkpoint,
    .close = close_archives,
};
