/* Mark 5B: frames of 10000 bytes, behind 4 little-endian words:
 *
 *   0: the sync word
 *   1: frame number in the second (bits 14-0)
 *   2: in decimal digits of 4 bits, the MJD's last three and the second of the day's five
 *
 * The channels, the bits, the rate and the MJD's thousands are nowhere in the file. */
#include "formats/readers/frames.h"

#include <time.h>

enum { HEADER_BYTES = 16, FRAME_BYTES = 10016, DAY_CYCLE = 1000, UNIX_EPOCH_MJD = 40587 };
static const char SYNC[] = "\xed\xde\xad\xab";
static const uint32_t FILL_PATTERN = 0x11223344;

typedef struct {
  int64_t latest_day;    /* a frame's day is the last with its digits, up to this one */
  int64_t day, midnight; /* of the previous frame */
} mark5b_state;

static ryle_status recognise_mark5b(source *self, bool *recognised) {
  return starts_with(self, 0, SYNC, recognised);
}

/* Negative if a digit is above 9. */
static int64_t decimal(uint32_t digits) {
  int64_t value = 0;
  for (int shift = 28; shift >= 0; shift -= 4) {
    if ((digits >> shift & 15) > 9) return -1;
    value = 10 * value + (digits >> shift & 15);
  }
  return value;
}

static bool is_filled(byte_span frame) {
  int words = (int)(frame.count / 4), word = HEADER_BYTES / 4;
  while (word < words && header_word(frame.bytes, word) == FILL_PATTERN) word++;
  return word == words && words > HEADER_BYTES / 4;
}

static bool decode_mark5b(source *self, byte_span frame, frame_label *label) {
  mark5b_state *state = self->state;
  if (memcmp(frame.bytes, SYNC, 4) != 0) return false;
  *label = (frame_label){.number = header_word(frame.bytes, 1) & 0x7fff};
  int64_t digits = decimal(header_word(frame.bytes, 2)), second = digits % 100000;
  if (digits < 0 || second > 86400) return true;
  int64_t day = state->latest_day - (state->latest_day + DAY_CYCLE - digits / 100000) % DAY_CYCLE;
  ryle_time midnight = {.seconds = state->midnight};
  if (day != state->day && ryle_time_from_mjd(day, 0, &midnight) != RYLE_OK) return true;
  state->day = day;
  state->midnight = midnight.seconds;
  label->second = midnight.seconds + second;
  label->valid = !is_filled(frame);
  return true;
}

static ryle_status open_mark5b(source *self) {
  const ryle_reader_config *config = self->config;
  mark5b_state *state = self->state;
  if (!config->axes)
    return FAIL(RYLE_INVALID, "Mark 5B does not record its number of channels; supply it as in "
                              "--axes channel=8, with --rate, and --type i1 if samples have 1 bit");
  if (config->type && config->type != RYLE_I1 && config->type != RYLE_I2)
    return FAIL(RYLE_INVALID, "--type is %s, but Mark 5B holds i1 or i2",
                ryle_type_name(config->type));
  TRY(set_coding(self, (ryle_format){config->type ? config->type : RYLE_I2, RYLE_MARK5B, 0}, 1));
  if (!config->type) self->assumed |= RYLE_FACT_CODING;
  ryle_layout layout;
  TRY(given_axes(self, &layout));
  TRY(set_layout(self, layout));

  int64_t near = config->near_mjd;
  double seconds;
  if (!near && config->given & RYLE_FACT_START)
    TRY(ryle_time_to_mjd(config->start, &near, &seconds));
  state->latest_day = near ? near + DAY_CYCLE / 2 : UNIX_EPOCH_MJD + time(NULL) / 86400 + 1;
  state->day = INT64_MIN;
  TRY(open_frames(self, &(frame_stream){.decode = decode_mark5b,
                                        .header_bytes = HEADER_BYTES,
                                        .frame_bytes = FRAME_BYTES}));
  if (near) return RYLE_OK;
  self->assumed |= RYLE_FACT_START;
  ryle_warn("%s: Mark 5B records the date only to within 1000 days, so the latest that fits is "
            "taken; --near gives a rough date",
            input_name(self->input, 0));
  return RYLE_OK;
}

const source_format mark5b_source = {
    .name = "mark5b",
    .extensions = {".m5b"},
    .state_bytes = sizeof(mark5b_state),
    .recognise = recognise_mark5b,
    .open = open_mark5b,
};
