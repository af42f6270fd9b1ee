#include "pipeline/corner.h"

#include "core/integers.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCKED_BYTES = 32 }; /* of one input's run of times, in the blocked layout */

typedef struct {
  int64_t times, flagged;
} block_news;

typedef struct {
  block_news news;
  float scales[];
} note;

static portion receivers_of(const corner *stage, int rank) {
  return portion_of(stage->output.shape.receivers, stage->receiver_unit, rank,
                    ryle_team_size(stage->team));
}

static portion channels_of(const corner *stage, int rank) {
  return portion_of(stage->input->shape.channels, 1, rank, ryle_team_size(stage->team));
}

/* The input's rows of flags that cover some channels. */
static portion flag_rows(const corner *stage, portion channels) {
  int64_t each = stage->input->flag_channels, first = channels.first / each;
  return (portion){first, divide_up(channels.first + channels.count, each) - first};
}

/* Both sides are [row][receiver][run]. Each rank's parcel has its receivers, in this rank's rows.
 */
static ryle_status turn_samples(corner *stage, const char *samples, char *turned) {
  ryle_shape shape = stage->input->shape;
  int64_t run = shape.polarizations * BLOCKED_BYTES, ranks = ryle_team_size(stage->team);
  int64_t channel_bytes = stage->input->sample_bytes / shape.channels;
  int64_t rows = stage->channels.count * channel_bytes / (shape.receivers * run);
  parcel to[TEAM_MOST_RANKS], from[TEAM_MOST_RANKS];
  for (int rank = 0; rank < ranks; rank++) {
    portion channels = channels_of(stage, rank), receivers = receivers_of(stage, rank);
    to[rank] =
        (parcel){(char *)samples + channels.first * channel_bytes, channels.count * channel_bytes};
    from[rank] =
        (parcel){stage->arrived + receivers.first * rows * run, receivers.count * rows * run};
  }
  TRY(team_exchange(stage->team, TOPIC_SPECTRA, to, from));
  for (int rank = 0; rank < ranks; rank++) {
    portion receivers = receivers_of(stage, rank);
    for (int64_t row = 0; row < rows; row++)
      memcpy(turned + (row * stage->output.shape.receivers + receivers.first) * run,
             (char *)from[rank].data + row * receivers.count * run,
             (size_t)(receivers.count * run));
  }
  return RYLE_OK;
}

/* Only the ranks that have flags send them. */
static ryle_status turn_flags(corner *stage, const char *flags, const block_news *news,
                              char *turned) {
  ryle_shape shape = stage->input->shape;
  int64_t run = shape.polarizations * shape.times, ranks = ryle_team_size(stage->team);
  portion ours = flag_rows(stage, stage->channels);
  parcel to[TEAM_MOST_RANKS], from[TEAM_MOST_RANKS];
  for (int rank = 0; rank < ranks; rank++) {
    portion rows = flag_rows(stage, channels_of(stage, rank)),
            receivers = receivers_of(stage, rank);
    to[rank] =
        (parcel){(char *)flags + rows.first * shape.receivers * run,
                 news[ryle_team_rank(stage->team)].flagged * rows.count * shape.receivers * run};
    from[rank] = (parcel){stage->arrived + receivers.first * ours.count * run,
                          news[rank].flagged * receivers.count * ours.count * run};
  }
  TRY(team_exchange(stage->team, TOPIC_SPECTRA, to, from));
  memset(turned, 0, (size_t)stage->output.flag_bytes);
  int64_t each = stage->output.flag_channels;
  for (int rank = 0; rank < ranks; rank++)
    for (int64_t row = 0; news[rank].flagged && row < stage->channels.count / each; row++) {
      portion receivers = receivers_of(stage, rank);
      int64_t theirs =
          (stage->channels.first + row * each) / stage->input->flag_channels - ours.first;
      memcpy(turned + (row * stage->output.shape.receivers + receivers.first) * run,
             (char *)from[rank].data + theirs * receivers.count * run,
             (size_t)(receivers.count * run));
    }
  return RYLE_OK;
}

/* Scales are [input][channel], so each rank's are sorted by where they go. */
static ryle_status turn_scales(corner *stage, const float *scales, float *turned) {
  ryle_shape shape = stage->input->shape;
  int64_t inputs = input_count(shape), run = shape.polarizations * stage->channels.count;
  parcel to[TEAM_MOST_RANKS], from[TEAM_MOST_RANKS];
  for (int rank = 0; rank < ryle_team_size(stage->team); rank++) {
    portion channels = channels_of(stage, rank), receivers = receivers_of(stage, rank);
    float *sorted = (float *)stage->arrived + channels.first * inputs;
    for (int64_t input = 0; input < inputs; input++)
      memcpy(sorted + input * channels.count, scales + input * shape.channels + channels.first,
             (size_t)channels.count * sizeof *scales);
    to[rank] = (parcel){sorted, inputs * channels.count * (int64_t)sizeof *scales};
    from[rank] =
        (parcel){turned + receivers.first * run, receivers.count * run * (int64_t)sizeof *scales};
  }
  return team_exchange(stage->team, TOPIC_SPECTRA, to, from);
}

static ryle_status exchange(void *context, const void *data, const void *slot_note) {
  corner *stage = context;
  const note *noted = slot_note;
  turned_block *block = &stage->turned[stage->exchanged++ % 2];
  block_news news[TEAM_MOST_RANKS];
  TRY(team_share(stage->team, TOPIC_SPECTRA, &noted->news, sizeof *news, news));
  TRY(ryle_event_finish(stage->on.device, block->uploaded));
  block->times = noted->news.times;
  block->flagged = false;
  for (int rank = 0; rank < ryle_team_size(stage->team); rank++) {
    if (news[rank].times != block->times)
      return FAIL(RYLE_INVALID, "the ranks' blocks differ in length");
    block->flagged |= news[rank].flagged;
  }
  TRY(turn_samples(stage, data, block->samples.host));
  if (block->flagged)
    TRY(turn_flags(stage, (const char *)data + stage->flags_offset, news, block->flags.host));
  return stage->scales ? turn_scales(stage, noted->scales, block->scales) : RYLE_OK;
}

static ryle_status describe_output(corner *stage, int64_t receivers) {
  const flow_format *input = stage->input;
  flow_format *output = &stage->output;
  int ranks = ryle_team_size(stage->team);
  if (input->layout.rank) return FAIL(RYLE_INVALID, "only blocked spectra can change ranks");
  if (input->shape.channels < ranks)
    return FAIL(RYLE_INVALID,
                "%d ranks need as many channels, but there are %" PRId64 "; --channels makes more",
                ranks, input->shape.channels);
  portion ours = stage->channels = channels_of(stage, ryle_team_rank(stage->team));
  output->shape.receivers = receivers;
  output->shape.channels = ours.count;
  output->sample_bytes =
      input->sample_bytes / input->shape.channels / input->shape.receivers * receivers * ours.count;
  output->flag_channels =
      flag_rows(stage, ours).count == 1
          ? ours.count
          : common_divisor(input->flag_channels, common_divisor(ours.first, ours.count));
  output->flag_bytes =
      ours.count / output->flag_channels * input_count(output->shape) * input->shape.times;
  stage->scale_count = input->scales ? input_count(output->shape) * ours.count : 0;
  return RYLE_OK;
}

ryle_status corner_init(corner *stage, lane on, const flow_format *input, const reader_share *share,
                        int64_t receivers) {
  *stage = (corner){.team = share->team,
                    .on = on,
                    .input = input,
                    .output = *input,
                    .receiver_unit = share->unit};
  TRY(describe_output(stage, receivers));
  const flow_format *output = &stage->output;
  int64_t scale_bytes =
      input->scales ? input_count(input->shape) * input->shape.channels * (int64_t)sizeof(float)
                    : 0;
  int64_t most_bytes = max64(max64(output->sample_bytes, output->flag_bytes), scale_bytes);
  stage->arrived = malloc((size_t)max64(most_bytes, 1));
  if (input->scales)
    stage->output.scales = stage->scales =
        calloc(3 * (size_t)max64(stage->scale_count, 1), sizeof(float));
  if (!stage->arrived || (input->scales && !stage->scales)) return OUT_OF_MEMORY();
  for (int i = 0; i < 2; i++) {
    turned_block *block = &stage->turned[i];
    if (stage->scales) block->scales = stage->scales + (1 + i) * stage->scale_count;
    TRY(twin_alloc(on.device, output->sample_bytes, &block->samples));
    TRY(twin_alloc(on.device, output->flag_bytes, &block->flags));
    TRY(ryle_event_create(on.device, &block->uploaded));
  }
  stage->flags_offset = round_up(input->sample_bytes, 128);
  return drain_init(&stage->exchanges, on, stage->flags_offset + input->flag_bytes,
                    (int64_t)sizeof(note) + scale_bytes, exchange, stage);
}

/* Hands on all but the latest `kept` blocks. */
static ryle_status hand_on_turned(corner *stage, int kept) {
  if (stage->taken - stage->handed_on <= kept) return RYLE_OK;
  TRY(relay_await(stage->exchanges.writer, kept));
  const turned_block *block = &stage->turned[stage->handed_on++ % 2];
  TRY(twin_upload(stage->on, block->samples, stage->output.sample_bytes));
  if (block->flagged) TRY(twin_upload(stage->on, block->flags, stage->output.flag_bytes));
  TRY(ryle_event_record(stage->on.device, stage->on.stream, block->uploaded));
  if (stage->scales)
    memcpy(stage->scales, block->scales, (size_t)stage->scale_count * sizeof(float));
  return hand_on(stage->next, &(flow_block){.samples = block->samples.device,
                                            .flags = block->flagged ? block->flags.device : NULL,
                                            .times = block->times});
}

ryle_status corner_take(void *context, const flow_block *block) {
  corner *stage = context;
  const flow_format *input = stage->input;
  lane on = stage->on;
  drain_slot *slot;
  TRY(drain_reserve(&stage->exchanges, &slot));
  note *noted = slot->note;
  noted->news = (block_news){block->times, block->flags != NULL};
  if (input->scales)
    memcpy(noted->scales, input->scales,
           (size_t)(input_count(input->shape) * input->shape.channels) * sizeof(float));
  char *data = slot->data.device;
  TRY(ryle_copy(on.device, on.stream, data, block->samples, input->sample_bytes));
  if (block->flags)
    TRY(ryle_copy(on.device, on.stream, data + stage->flags_offset, block->flags,
                  input->flag_bytes));
  TRY(drain_send(&stage->exchanges, slot,
                 block->flags ? stage->flags_offset + input->flag_bytes : input->sample_bytes));
  stage->taken++;
  return hand_on_turned(stage, 1);
}

ryle_status corner_finish(corner *stage) { return hand_on_turned(stage, 0); }

void corner_free(corner *stage) {
  if (!stage->team) return;
  drain_close(&stage->exchanges, RYLE_IO_FAILED); /* nothing is left to write */
  for (int i = 0; i < 2; i++) {
    twin_free(stage->on.device, stage->turned[i].samples);
    twin_free(stage->on.device, stage->turned[i].flags);
    ryle_event_destroy(stage->on.device, stage->turned[i].uploaded);
  }
  free(stage->arrived);
  free(stage->scales);
}
