#include "pipeline/beams/output.h"

#include "core/arguments.h"

#include <stdlib.h>

enum { ANGLES = 2, DIRECTION_VALUES = ANGLES + 3 };

typedef struct {
  int64_t spectra;
  double level;
  double directions[]; /* only if the files roll over */
} block_note;

static void copy_directions(const beam_aim *aim, double *to) {
  size_t count = (size_t)aim->beams.count;
  memcpy(to, aim->beams.angles, count * sizeof(double[ANGLES]));
  memcpy(to + ANGLES * count, aim->vectors, count * sizeof(double[3]));
}

static int64_t noted_direction_bytes(const beam_output *output) {
  return output->files.length ? output->aim.beams.count * (int64_t)sizeof(double[DIRECTION_VALUES])
                              : 0;
}

int64_t beam_output_note_bytes(const beam_output *output) {
  return (int64_t)sizeof(block_note) + noted_direction_bytes(output);
}

void beam_output_note(const beam_output *output, int64_t spectra, void *slot_note) {
  block_note *note = slot_note;
  *note = (block_note){spectra, output->stage->output.level};
  if (output->files.length) copy_directions(&output->stage->aim, note->directions);
}

static ryle_status name_files(beam_output *output) {
  const ryle_beamform_config *config = output->config;
  if (config->incoherent_path)
    TRY(roll_names(&output->files, &config->incoherent_path, 1, &output->incoherent_name));
  if (!config->paths)
    return roll_names(&output->files, &output->front.job.path, 1, &output->beam_names);
  return roll_names(&output->files, config->paths, output->aim.beams.count, &output->beam_names);
}

static ryle_status create_sinks(beam_output *output) {
  const ryle_beamform_config *config = output->config;
  const front_end *front = &output->front;
  const beam_stage *stage = output->stage;
  const char *const *paths = output->beam_names.names;
  if (!config->paths && stage->aim.beams.count > 1 && !ryle_path_has_extension(paths[0], ".npy"))
    return FAIL(RYLE_INVALID, "several beams need a path each, or one that ends in .npy");
  beam_files_config sums = {.front = front,
                            .paths = output->incoherent_name.names,
                            .beams = 1,
                            .components = config->detection == RYLE_STOKES_IQUV ? 4 : 1,
                            .integration = stage->request.integration,
                            .bits = config->bits,
                            .telescope =
                                config->telescope ? config->telescope : front->input.telescope};
  if (config->incoherent_path) TRY(beam_sink_create(&output->incoherent, sums, stage->sums));
  beam_files_config beams = sums;
  beams.aim = &output->aim;
  beams.paths = paths;
  beams.beams = stage->aim.beams.count;
  if (config->detection != RYLE_VOLTAGES)
    return beam_sink_create(&output->beams, beams, stage->sums);
  beams.voltages = true;
  beams.components = front->output.shape.polarizations;
  beams.integration = 1;
  return beam_sink_create(&output->beams, beams, front->output.shape.times);
}

ryle_status beam_output_create(beam_output *output, const ryle_beamform_config *config,
                               const beam_stage *stage) {
  const front_end *front = stage->front;
  int64_t beams = stage->aim.beams.count;
  *output = (beam_output){.config = config,
                          .stage = stage,
                          .aim = stage->aim,
                          .files = roll_start(front, stage->request.integration)};
  if (!front_writes(front)) return RYLE_OK;
  front_describe_whole(front, &output->front);
  if (output->files.length) output->front.output.total_times = 0;
  output->directions = calloc((size_t)beams, sizeof(double[DIRECTION_VALUES]));
  int64_t channel_bytes = stage->bytes / front->output.shape.channels + 1;
  if (front->share->team)
    output->joined = calloc((size_t)front->all_channels, (size_t)channel_bytes);
  if (!output->directions || (front->share->team && !output->joined)) return OUT_OF_MEMORY();
  copy_directions(&stage->aim, output->directions);
  output->aim.beams.angles = output->directions;
  output->aim.vectors = output->directions + ANGLES * beams;
  TRY(name_files(output));
  return create_sinks(output);
}

static ryle_status start_next_files(beam_output *output, const block_note *note) {
  const front_end *front = output->stage->front;
  if (ryle_time_is_known(front->input.start))
    output->front.input.start =
        ryle_time_add_samples(front->input.start, output->spectra, front->rate);
  memcpy(output->directions, note->directions, (size_t)noted_direction_bytes(output));
  TRY(name_files(output));
  beam_files *sets[] = {&output->beams.files, &output->incoherent.files};
  for (int i = 0; i < 1 + (output->config->incoherent_path != NULL); i++) {
    beam_files full = *sets[i];
    *sets[i] = (beam_files){0};
    TRY(beam_files_close(&full, RYLE_OK));
    full.config.paths = (i ? output->incoherent_name : output->beam_names).names;
    TRY(beam_files_create(sets[i], full.config));
  }
  return RYLE_OK;
}

/* Each rank scales its weights by a power of two of its own, which is undone exactly here. */
static ryle_status join_channels(beam_output *output, const float **values, int64_t bytes,
                                 bool voltages, double level) {
  const front_end *front = output->stage->front;
  ryle_team *team = front->share->team;
  if (!team) return RYLE_OK;
  int64_t channel_bytes = bytes / front->output.shape.channels;
  double levels[TEAM_MOST_RANKS];
  TRY(team_share(team, TOPIC_RESULTS, &level, sizeof level, levels));
  TRY(front_collect(front, *values, channel_bytes, output->joined));
  *values = (float *)output->joined;
  for (int rank = 1; front_writes(front) && rank < ryle_team_size(team); rank++) {
    portion theirs = front_portion(front, rank);
    float ratio = (float)(levels[rank] / level),
          *first = (float *)(output->joined + theirs.first * channel_bytes);
    for (int64_t i = 0; ratio != 1 && i < theirs.count * channel_bytes / (int64_t)sizeof *first;
         i++)
      first[i] *= voltages ? ratio : ratio * ratio;
  }
  return RYLE_OK;
}

static ryle_status write_block(beam_output *output, const float *beams, const block_note *note) {
  const beam_stage *stage = output->stage;
  bool writes = front_writes(stage->front);
  bool between_sums = output->spectra % stage->request.integration == 0;
  if (writes && between_sums && roll_advance(&output->files, output->spectra))
    TRY(start_next_files(output, note));
  output->spectra += note->spectra;
  const float *sums = (const float *)((const char *)beams + stage->incoherent_offset);
  TRY(join_channels(output, &beams, stage->info.output_bytes,
                    output->config->detection == RYLE_VOLTAGES, note->level));
  if (writes) TRY(beam_sink_write(&output->beams, beams, note->spectra, note->level));
  if (!output->config->incoherent_path) return RYLE_OK;
  TRY(join_channels(output, &sums, stage->info.incoherent_bytes, false, note->level));
  return writes ? beam_sink_write(&output->incoherent, sums, note->spectra, note->level) : RYLE_OK;
}

ryle_status beam_output_write(void *context, const void *block, const void *note) {
  beam_output *output = context;
  return front_outcome(output->stage->front, write_block(output, block, note));
}

ryle_status beam_output_close(beam_output *output, ryle_status status) {
  status = beam_sink_close(&output->incoherent, beam_sink_close(&output->beams, status));
  name_list_free(&output->beam_names);
  name_list_free(&output->incoherent_name);
  free(output->directions);
  free(output->joined);
  return status;
}
