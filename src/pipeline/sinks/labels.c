#include "pipeline/sinks/labels.h"

#include "pipeline/stages/beamform/aim.h"

#include <math.h>

static ryle_status locate_beam(const sink *self, int64_t beam, receiver_label *label) {
  const stream_info *stream = self->stream;
  const double *first = self->beam_angles + 2 * beam;
  ryle_time time = stream->input_start;
  if (ryle_time_is_known(time) && stream->content != RYLE_PROFILE_DATA)
    time = ryle_time_add_samples(time, self->first_time, stream->rate);
  double s[3], moved[2];
  TRY(beams_motion(stream, stream->beams, time, moved));
  const double angles[2] = {first[0] + moved[0], first[1] + moved[1]};
  TRY(beam_vector(&stream->observer, stream->beams->tracked, angles, time, s));
  label->azimuth_elevation[0] = fmod(atan2(s[0], s[1]) + 2 * M_PI, 2 * M_PI);
  label->azimuth_elevation[1] = atan2(s[2], hypot(s[0], s[1]));
  label->located = stream->antennas->site && ryle_time_is_known(time);
  label->direction =
      stream->beams->tracked ? (ryle_direction){angles[0], angles[1]} : (ryle_direction){0};
  if (stream->beams->tracked || !label->located) return RYLE_OK;
  return ryle_direction_at(&stream->observer, s, time, &label->direction);
}

ryle_status label_receiver(const sink *self, int64_t receiver, receiver_label *label) {
  const stream_info *stream = self->stream;
  const ryle_beams *beams = stream->beams;
  const ryle_direction *direction =
      stream->phase_centre && !self->config->direction ? stream->phase_centre : stream->direction;
  *label = (receiver_label){.source = stream->source, .located = direction};
  if (direction) TRY(ryle_direction_now(*direction, stream->input_start, &label->direction));
  if (!beams) return RYLE_OK;
  int64_t beam = receiver % beams->count;
  /* A lone beam that is dedispersed is named after its pulsar, if anything tells that. */
  bool named = stream->dm_count && beams->count == 1 && stream->source && *stream->source;
  if (beams->names && !named) label->source = beams->names[beam];
  return locate_beam(self, beam, label);
}

ryle_status label_psrfits(const sink *self, int64_t receiver, psrfits_config *header) {
  const stream_info *stream = self->stream;
  receiver_label label;
  TRY(label_receiver(self, receiver, &label));
  *header = (psrfits_config){
      .path = self->paths[receiver],
      .replace = self->config->replace,
      .source = label.source,
      .telescope = stream->telescope,
      .frontend = stream->frontend,
      .direction = label.direction,
      .feeds = stream->feeds ? stream->feeds : "xy",
      .site = stream->antennas ? stream->antennas->site : NULL,
      .detection = stream->detection,
      .products = stream->shape.polarizations,
      .channels = stream->band.count,
      .frequencies = stream->band.frequencies,
      .channel_width = stream->band.widths[0],
      .dm = stream->dm_count ? stream->dms[receiver / receivers_per_dm(stream)] : 0,
      .coherent = stream->coherent,
      .aligned = stream->aligned};
  return RYLE_OK;
}

ryle_status check_start(const sink *self) {
  if (ryle_time_is_known(self->stream->input_start)) return RYLE_OK;
  return FAIL(RYLE_INVALID, "%s needs the input's start, which `start` supplies; .npy does not",
              self->paths[0]);
}

ryle_status check_spacing(const sink *self, double *spacing) {
  if (even_spacing(&self->stream->band, spacing)) return RYLE_OK;
  return FAIL(RYLE_INVALID,
              "the channels are not evenly spaced, which %s cannot state; .npy can hold them",
              self->paths[0]);
}
