#include "pipeline/beams/files.h"

#include "core/arguments.h"

#include <math.h>
#include <stdlib.h>

static const double BYTE_RMS = 16; /* of a part of 8-bit voltages, which leaves 8 sigma */

/* What a header says of one beam. The pointers are NULL for what is not known. */
typedef struct {
  const char *name;
  const ryle_direction *direction;
  const double *azimuth_elevation;
  ryle_direction found;
  double angles[2];
} beam_label;

static ryle_status find_label(const beam_files_config *config, int64_t beam, beam_label *label) {
  const front_end *front = config->front;
  const beam_aim *aim = config->aim;
  *label = (beam_label){.name = "incoherent", .direction = front->config.phase_centre};
  if (!aim) return RYLE_OK;
  const double *s = aim->vectors + 3 * beam;
  label->name = aim->beams.names ? aim->beams.names[beam] : front->input.source;
  label->angles[0] = fmod(atan2(s[0], s[1]) + 2 * M_PI, 2 * M_PI);
  label->angles[1] = atan2(s[2], hypot(s[0], s[1]));
  label->azimuth_elevation = label->angles;
  label->direction = front->config.antennas->site ? &label->found : NULL;
  return aim_direction(aim, beam, &label->found);
}

static ryle_status create_filterbank(beam_files *files, int64_t beam, const beam_label *label) {
  const beam_files_config *config = &files->config;
  const front_end *front = config->front;
  if (!ryle_time_is_known(front->input.start))
    return FAIL(RYLE_INVALID, "a filterbank needs the input's start");
  ryle_sigproc_config header = {.size = sizeof header,
                                .replace = front->job.replace,
                                .bits = config->bits,
                                .parameters = config->components,
                                .channels = front->output.shape.channels,
                                .frequencies = front->frequencies,
                                .channel_width = front->channel_width,
                                .start = front_time_of(front, -0.5),
                                .sample_seconds = (double)config->integration / front->rate,
                                .source = label->name,
                                .telescope = config->telescope,
                                .direction = label->direction,
                                .azimuth_elevation = label->azimuth_elevation,
                                .beams = config->beams,
                                .beam = beam};
  return ryle_sigproc_create(config->paths[beam], &header, &files->each[beam].filterbank);
}

/* A header's one sign tells both the sideband and the channels' order, so they must ascend. */
static ryle_status create_recording(beam_files *files, int64_t beam, const beam_label *label) {
  const beam_files_config *config = &files->config;
  const front_end *front = config->front;
  int64_t channels = front->output.shape.channels;
  double first = front->frequencies[0], last = front->frequencies[channels - 1];
  double spacing = channels > 1 ? (last - first) / (double)(channels - 1) : front->rate;
  for (int64_t k = 0; k < channels; k++)
    if (fabs(front->frequencies[k] - first - (double)k * spacing) > 1e-3 * fabs(spacing))
      return FAIL(RYLE_INVALID, "the channels are not evenly spaced, which only .npy can hold");
  files->reversed = spacing < 0;
  bool is_dada = ryle_path_has_extension(config->paths[beam], ".dada");
  ryle_writer_config header = {.size = sizeof header,
                               .format = is_dada ? "dspsr" : NULL,
                               .replace = front->job.replace,
                               .type = config->bits == 32 ? RYLE_CF32 : RYLE_CI8,
                               .receivers = 1,
                               .polarizations = config->components,
                               .channels = channels,
                               .times = front->output.total_times,
                               .rate = front->rate,
                               .frequency = (first + last) / 2,
                               .channel_spacing = fabs(spacing),
                               .source = label->name,
                               .telescope = config->telescope,
                               .direction = label->direction,
                               .feeds = front->input.feeds};
  if (ryle_time_is_known(front->input.start)) header.start = front_time_of(front, 0);
  ryle_status status =
      ryle_writer_create(config->paths[beam], &header, &files->each[beam].recording);
  if (status != RYLE_INVALID || is_dada) return status;
  return FAIL(status, "writing voltages, since the name does not end in .fil or .npy: %s",
              ryle_error());
}

static ryle_status create_file(beam_files *files, int64_t beam) {
  const char *path = files->config.paths[beam];
  TRY(check_given("a beam's path", path));
  if (files->config.voltages && ryle_path_has_extension(path, ".fil"))
    return FAIL(RYLE_INVALID, "%s cannot hold voltages; use .dada or .npy", path);
  if (!files->config.voltages && !ryle_path_has_extension(path, ".fil"))
    return FAIL(RYLE_INVALID, "%s cannot hold Stokes parameters; use .fil or .npy", path);
  beam_label label;
  TRY(find_label(&files->config, beam, &label));
  return (files->config.voltages ? create_recording : create_filterbank)(files, beam, &label);
}

ryle_status beam_files_create(beam_files *files, beam_files_config config) {
  int64_t channels = config.front->output.shape.channels;
  *files = (beam_files){.config = config,
                        .row_values = config.components * channels * (config.voltages ? 2 : 1)};
  if (ryle_path_has_extension(config.paths[0], ".npy"))
    return ryle_npy_create(config.paths[0], config.front->job.replace,
                           config.voltages ? RYLE_CF32 : RYLE_F32, 3,
                           (int64_t[]){config.beams, config.components, channels}, &files->npy);
  files->each = calloc((size_t)config.beams, sizeof *files->each);
  if (!files->each) return OUT_OF_MEMORY();
  for (int64_t beam = 0; beam < config.beams; beam++) TRY(create_file(files, beam));
  return RYLE_OK;
}

static void fit_to_bytes(beam_files *files, float *factor, float *values, int64_t count) {
  double squares = 0, present = 0;
  for (int64_t i = 0; i < count && *factor == 0; i++) {
    if (values[i] == 0 || !isfinite(values[i])) continue;
    squares += (double)values[i] * values[i];
    present++;
  }
  if (squares > 0) *factor = (float)(BYTE_RMS / sqrt(squares / present));
  int64_t clipped = 0;
  for (int64_t i = 0; i < count; i++) {
    float x = values[i] * *factor;
    clipped += fabsf(x) > 127.5f;
    values[i] = x < -127 ? -127 : x; /* so that clipping adds no bias */
  }
  files->clipped += clipped;
  files->values += count;
}

ryle_status beam_files_write(beam_files *files, float *rows, int64_t times) {
  if (files->npy) return ryle_npy_append(files->npy, rows, times);
  int64_t count = times * files->row_values;
  for (int64_t beam = 0; beam < files->config.beams; beam++, rows += count) {
    if (!files->config.voltages) {
      TRY(ryle_sigproc_write(files->each[beam].filterbank, rows, times, NULL));
      continue;
    }
    if (files->config.bits != 32) fit_to_bytes(files, &files->each[beam].factor, rows, count);
    TRY(ryle_writer_write(files->each[beam].recording, rows, times));
  }
  return RYLE_OK;
}

ryle_status beam_files_close(beam_files *files, ryle_status status) {
  for (int64_t beam = 0; files->each && beam < files->config.beams; beam++) {
    status = ryle_sigproc_close(files->each[beam].filterbank, status);
    status = ryle_writer_close(files->each[beam].recording, status);
  }
  free(files->each);
  if (status == RYLE_OK && files->clipped > files->values / 10000)
    ryle_warn("%.2g%% of the 8-bit voltages were clipped; --bits 32 keeps them",
              100 * (double)files->clipped / (double)files->values);
  return ryle_npy_close(files->npy, status);
}
