#include "pipeline/graph/join.h"

#include "core/integers.h"

#include <math.h>
#include <string.h>

/* What must be the same on all ranks, and what is each one's own. */
typedef struct {
  int64_t common[6];
  portion own;
} rank_facts;

/* A plane is [outer][receiver or channel][step bytes]. DMs are outside the receivers. */
static int64_t step_of(const stream_info *part, int plane) {
  const plane_format *format = &part->planes[plane];
  return part->split == RYLE_CHANNEL ? format->channel_bytes : format->receiver_bytes;
}

/* The ranks' rows of flags and counts may cover different numbers of channels, so each channel
 * gets its own. */
static int64_t group_of(const stream_info *part, int plane) {
  return part->split == RYLE_CHANNEL ? max64(part->planes[plane].channel_group, 1) : 1;
}

static portion own_portion(const stream_info *part) {
  if (part->split == RYLE_CHANNEL) return (portion){part->first_channel, part->shape.channels};
  return (portion){part->first_receiver, receivers_per_dm(part)};
}

static int64_t whole_count(const stream_info *part) {
  if (part->split == RYLE_CHANNEL) return part->all_channels;
  return part->all_receivers / max64(part->dm_count, 1);
}

static int64_t outer_count(const stream_info *part, int plane, int64_t bytes) {
  return bytes / step_of(part, plane) / divide_up(own_portion(part).count, group_of(part, plane));
}

static ryle_status meet(rank_join *self, stage *owner) {
  const stream_info *part = self->part;
  int ranks = ryle_team_size(part->team);
  rank_facts ours = {{part->shape.times, part->format.type, part->summed, part->bins,
                      llround(part->offset * part->rate * 1e3), part->total_times},
                     own_portion(part)},
             *all;
  TRY(stage_alloc(owner, ranks, sizeof *all, (void *)&all));
  TRY(stage_alloc(owner, ranks, sizeof *self->portions, (void *)&self->portions));
  TRY(team_share(part->team, self->topic, &ours, sizeof ours, all));
  for (int rank = 0; rank < ranks; rank++) {
    if (memcmp(all[rank].common, ours.common, sizeof ours.common) != 0)
      return FAIL(RYLE_INVALID, "the ranks differ in their filter, integrations or precision");
    self->portions[rank] = all[rank].own;
  }
  return RYLE_OK;
}

static void describe_whole(const stream_info *part, stream_info *whole) {
  whole->first_channel = whole->first_receiver = 0;
  whole->shape.channels = part->all_channels;
  whole->shape.receivers = part->all_receivers;
  if (part->split == RYLE_CHANNEL && part->flag_channels) whole->flag_channels = 1;
}

ryle_status join_open(rank_join *self, stage *owner, stream_info *whole) {
  const stream_info *part = self->part = owner->in;
  *whole = *part;
  if (!part->team) return RYLE_OK;
  self->topic = stage_topic(owner);
  TRY(meet(self, owner));
  describe_whole(part, whole);
  bool writes = !ryle_team_rank(part->team);
  int64_t most_own = 0, most_arrived = 0;
  for (int i = 0; i < PLANES; i++) {
    if (!part->planes[i].bytes || !step_of(part, i)) continue;
    int64_t outer = outer_count(part, i, part->planes[i].bytes), each = outer * step_of(part, i);
    most_own = max64(most_own, i == PLANE_VALUES ? 0 : each * own_portion(part).count);
    if (outer > 1) most_arrived = max64(most_arrived, each * whole_count(part));
    if (writes) TRY(stage_alloc(owner, each * whole_count(part), 1, (void *)&self->joined[i]));
  }
  TRY(stage_alloc(owner, most_own, 1, (void *)&self->own));
  return stage_alloc(owner, writes ? most_arrived : 0, 1, (void *)&self->arrived);
}

/* This rank's plane, as it is sent. */
static void *own_plane(const rank_join *self, int plane, void *given, int64_t bytes) {
  int64_t step = step_of(self->part, plane), group = group_of(self->part, plane);
  if (given && group == 1) return given;
  if (given)
    for (int64_t row = 0; row < bytes / step; row++)
      memcpy(self->own + row * step, (char *)given + row / group * step, (size_t)step);
  else if (plane == PLANE_WEIGHTS)
    for (int64_t i = 0; i < bytes / (int64_t)sizeof(float); i++) ((float *)self->own)[i] = 1;
  else
    memset(self->own, 0, (size_t)bytes);
  return self->own;
}

static ryle_status join_plane(rank_join *self, int plane, stream_block *block) {
  const stream_info *part = self->part;
  int64_t step = step_of(part, plane);
  int64_t outer = outer_count(part, plane, used_bytes(&part->planes[plane], block));
  int64_t bytes = outer * own_portion(part).count * step;
  int senders = ryle_team_rank(part->team) ? 0 : ryle_team_size(part->team);
  team_buffer to[TEAM_MOST_RANKS] = {{own_plane(self, plane, block->planes[plane], bytes), bytes}};
  team_buffer from[TEAM_MOST_RANKS] = {0};
  char *joined = self->joined[plane], *arrived = outer > 1 ? self->arrived : joined;
  for (int rank = 0; rank < senders; rank++) {
    portion theirs = self->portions[rank];
    from[rank] = (team_buffer){arrived + outer * theirs.first * step, outer * theirs.count * step};
  }
  TRY(team_exchange(part->team, self->topic, to, from));
  for (int rank = 0; rank < senders && outer > 1; rank++) {
    portion theirs = self->portions[rank];
    for (int64_t row = 0; row < outer; row++)
      memcpy(joined + (row * whole_count(part) + theirs.first) * step,
             (char *)from[rank].data + row * theirs.count * step, (size_t)(theirs.count * step));
  }
  block->planes[plane] = joined;
  return RYLE_OK;
}

ryle_status join_block(rank_join *self, stream_block *block) {
  const stream_info *part = self->part;
  if (!part->team) return RYLE_OK;
  int64_t least[PLANES + 2] = {[PLANES] = block->times, -block->times};
  for (int i = 0; i < PLANES; i++) least[i] = !block->planes[i];
  TRY(team_least(part->team, self->topic, least, COUNT_OF(least)));
  if (least[PLANES] != -least[PLANES + 1])
    return FAIL(RYLE_INVALID, "the ranks' blocks differ in length");
  for (int i = 0; i < PLANES; i++)
    if (!least[i] && step_of(part, i)) TRY(join_plane(self, i, block));
  return RYLE_OK;
}
