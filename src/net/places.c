/* Giving the ids in packets their places along each axis, and noticing ids that come too late. */
#include "net/places.h"

#include <stdio.h>

/* A damaged header has a new id once. A sender has it in this many ticks, close together. */
enum { NEWCOMER_TICKS = 3, PATIENCE_TICKS = 32 };

static void give_place(packet_stream *stream, ryle_axis axis, int64_t id) {
  stream->places[axis][id] = (int32_t)stream->groups[axis]++;
}

static void leave_out_all(packet_stream *stream, ryle_axis axis) {
  for (int id = 0; id < MOST_IDS; id++) stream->places[axis][id] = LEFT_OUT;
}

/* The channels that a sender keeps together under one id of the user's. */
static int64_t group_channels(const packet_stream *stream) {
  return max64(stream->dialect.heap.channels, stream->in_packet[RYLE_CHANNEL]);
}

/* Channels must be evenly spaced, so the absent ones between others get a place. */
static void place_seen_channels(packet_stream *stream, const uint8_t *seen) {
  const packet_format *format = stream->dialect.format;
  int64_t first = 0, last = MOST_IDS - 1, step = stream->in_packet[RYLE_CHANNEL];
  while (!seen[first]) first++;
  while (!seen[last]) last--;
  if (format->channel_ids == COUNT_PACKETS) step = 1;
  for (int64_t id = first; id <= last; id++)
    if (seen[id] && (id - first) % step) step = 1; /* the ids count packets, not channels */
  stream->ids_count_channels = step == stream->in_packet[RYLE_CHANNEL];
  for (int64_t id = first; id <= last; id += step)
    if (seen[id] || id != format->spare_channel_id) give_place(stream, RYLE_CHANNEL, id);
}

/* Whether the list has every channel of each packet, as 0-63 has for packets of 16. */
static bool lists_every_channel(const packet_stream *stream, const ryle_packet_config *packets,
                                const uint8_t *seen) {
  const int64_t *ids = packets->channel_ids;
  int64_t each = stream->in_packet[RYLE_CHANNEL];
  if (each == 1 || packets->channel_count % each ||
      stream->dialect.format->channel_ids == COUNT_PACKETS)
    return false;
  for (int64_t i = 0; i < packets->channel_count; i++)
    if (i % each && (ids[i] != ids[i - 1] + 1 || seen[ids[i]])) return false;
  return true;
}

static ryle_status place_listed_channels(packet_stream *stream, const ryle_packet_config *packets,
                                         const uint8_t *seen) {
  const int64_t *ids = packets->channel_ids;
  int64_t count = packets->channel_count, each = stream->in_packet[RYLE_CHANNEL];
  bool every = lists_every_channel(stream, packets, seen);
  leave_out_all(stream, RYLE_CHANNEL);
  stream->ids_count_channels = every || stream->dialect.format->channel_ids == COUNT_CHANNELS;
  if (!stream->ids_count_channels) {
    for (int64_t i = 0; i < count; i++) give_place(stream, RYLE_CHANNEL, ids[i]);
    return RYLE_OK;
  }
  int64_t step = every ? 1 : count > 1 && ids[1] - ids[0] == each ? each : group_channels(stream);
  for (int64_t i = 1; i < count; i++)
    if (ids[i] != ids[i - 1] + step)
      return FAIL(RYLE_INVALID,
                  "`channel_ids` has %" PRId64 " after %" PRId64 ", but the band must rise without "
                  "a gap, in whole packets of %" PRId64 " channels",
                  ids[i], ids[i - 1], each);
  for (int64_t id = ids[0]; id < min64(ids[0] + count * step, MOST_IDS); id++)
    if ((id - ids[0]) % each)
      stream->places[RYLE_CHANNEL][id] = UNKNOWN_ID;
    else
      give_place(stream, RYLE_CHANNEL, id);
  return RYLE_OK;
}

ryle_status place_ids(packet_stream *stream, const ryle_packet_config *packets, seen_ids seen) {
  memset(stream->places, 0xff, sizeof stream->places);
  _Static_assert(UNKNOWN_ID == -1, "memset made them all unknown");
  if (packets->channel_ids)
    TRY(place_listed_channels(stream, packets, seen[RYLE_CHANNEL]));
  else
    place_seen_channels(stream, seen[RYLE_CHANNEL]);
  if (packets->receiver_ids) leave_out_all(stream, RYLE_RECEIVER);
  for (int64_t i = 0; packets->receiver_ids && i < packets->receiver_count; i++)
    give_place(stream, RYLE_RECEIVER, packets->receiver_ids[i]);
  for (int axis = 0; axis < PACKET_AXES; axis++) {
    bool listed = axis == RYLE_RECEIVER ? packets->receiver_ids != NULL : axis == RYLE_CHANNEL;
    bool any_seen = false;
    for (int id = 0; id < MOST_IDS; id++) {
      if (seen[axis][id] && !listed) give_place(stream, (ryle_axis)axis, id);
      any_seen |= seen[axis][id] && stream->places[axis][id] >= 0;
    }
    if (!any_seen)
      ryle_warn("none of the first packets has one of the %s ids; a typical one has %d",
                ryle_axis_name((ryle_axis)axis), stream->typical.ids[axis]);
  }
  return RYLE_OK;
}

enum { LIST_BYTES = 256 };

/* The ids with a place and the late one, as a user would list them. */
static void list_ids(const packet_stream *stream, newcomer late, char text[static LIST_BYTES]) {
  const int32_t *places = stream->places[late.axis];
  int64_t first = 0, last = MOST_IDS - 1, each = stream->in_packet[RYLE_CHANNEL];
  while (first < last && places[first] == UNKNOWN_ID) first++;
  while (first < last && places[last] == UNKNOWN_ID) last--;
  if (late.axis == RYLE_CHANNEL && stream->ids_count_channels && (late.id - first) % each == 0) {
    int64_t group = group_channels(stream);
    int64_t start = late.id - ((late.id - first) % group + group) % group;
    snprintf(text, LIST_BYTES, "%" PRId64 "-%" PRId64, max64(min64(first, start), 0),
             max64(last + each, start + group) - 1);
    return;
  }
  int used = 0;
  for (int id = 0, start = -1; id <= MOST_IDS && used < LIST_BYTES - 16; id++) {
    bool member = id < MOST_IDS && (id == late.id || places[id] != UNKNOWN_ID);
    if (member && start < 0) start = id;
    if (member || start < 0) continue;
    used += sprintf(text + used, "%s%d", used ? "," : "", start);
    if (id - 1 > start) used += sprintf(text + used, "-%d", id - 1);
    start = -1;
  }
}

static ryle_status judge_newcomer(const packet_stream *stream, newcomer late, id_set *left_out) {
  if (late.axis == CONTRADICTION)
    return FAIL(RYLE_MISLABELLED, "%s", stream->dialect.format->contradiction);
  if (late.axis == RYLE_POL)
    return FAIL(RYLE_MISLABELLED,
                "polarisation %d was not in the first packets; start once all senders run",
                late.id);
  char list[LIST_BYTES];
  list_ids(stream, late, list);
  if (late.axis == RYLE_CHANNEL)
    return FAIL(RYLE_MISLABELLED,
                "channel id %d was not in the first packets, so the others got wrong frequencies; "
                "list them all in `channel_ids`, such as %s",
                late.id, list);
  for (int id = late.id; id < MOST_IDS; id++)
    if (stream->places[RYLE_RECEIVER][id] != UNKNOWN_ID)
      return FAIL(RYLE_MISLABELLED,
                  "receiver %d was not in the first packets, so those after it got wrong numbers; "
                  "list them all in `receiver_ids`, such as %s",
                  late.id, list);
  /* No label has moved, and to stop would lose the other receivers too. */
  if (!(atomic_fetch_or(&left_out->words[late.id / 64], UINT64_C(1) << late.id % 64) >>
            late.id % 64 &
        1))
    ryle_warn("receiver %d was not in the first packets, and is left out; list them all in "
              "`receiver_ids`, such as %s",
              late.id, list);
  return RYLE_OK;
}

ryle_status notice_newcomer(const packet_stream *stream, const packet_label *label, int64_t tick,
                            newcomer *suspect, id_set *left_out) {
  newcomer next = {.axis = label->contradicts ? CONTRADICTION : -1, .tick = tick, .ticks = 1};
  for (int axis = 0; axis < PACKET_AXES; axis++) {
    int32_t id = label->ids[axis], place = stream->places[axis][id];
    if (place == LEFT_OUT || (axis == RYLE_RECEIVER && left_out->words[id / 64] >> id % 64 & 1))
      return RYLE_OK;
    if (place == UNKNOWN_ID && next.axis < 0) {
      next.axis = axis;
      next.id = id;
    }
  }
  if (!suspect->ticks || tick > suspect->tick + PATIENCE_TICKS) *suspect = next;
  if (suspect->axis != next.axis || suspect->id != next.id || tick <= suspect->tick) return RYLE_OK;
  suspect->tick = tick;
  if (++suspect->ticks < NEWCOMER_TICKS) return RYLE_OK;
  suspect->ticks = 0;
  return judge_newcomer(stream, next, left_out);
}
