/* VDIF, one frame in a packet. A packet's time counts frames since 1970, TAI. */
#include "formats/readers/frames.h"
#include "net/formats/format.h"

#include <math.h>

enum { MOST_FRAMES_A_SECOND = 1 << 24 };

static ryle_status start(dialect *self, const ryle_reader_config *config) {
  self->time_step = 1;
  for (int epoch = 0; epoch < EPOCHS; epoch++) {
    ryle_time time;
    TRY(vdif_epoch(epoch, &time));
    self->epochs[epoch] = time.seconds;
  }
  return RYLE_OK;
}

static packet_verdict parse(const dialect *self, const uint8_t *header, int64_t count,
                            int64_t bytes, packet_label *label) {
  if (count < LEGACY_BYTES) return PACKET_MALFORMED;
  uint32_t seconds = header_word(header, 0), frame = header_word(header, 1);
  uint32_t sizes = header_word(header, 2), thread = header_word(header, 3);
  label->header_bytes = seconds >> 30 & 1 ? LEGACY_BYTES : HEADER_BYTES;
  label->payload_bytes = (int32_t)(sizes & 0xffffff) * 8 - label->header_bytes;
  int64_t number = frame & 0xffffff;
  if (seconds >> 31 || sizes >> 29 > 1 || count < label->header_bytes ||
      (self->per_second && number >= self->per_second))
    return PACKET_MALFORMED;
  label->time =
      (self->epochs[frame >> 24 & 63] + (seconds & 0x3fffffff)) * self->per_second + number;
  label->signature = (uint64_t)sizes << 32 | thread >> 26;
  label->ids[RYLE_RECEIVER] = label->ids[RYLE_POL] = label->ids[RYLE_CHANNEL] = 0;
  label->ids[self->thread_axis] = (int32_t)(thread >> 16 & 0x3ff);
  return PACKET_SOUND;
}

static ryle_status describe(dialect *self, const uint8_t *header, source *facts) {
  self->thread_axis = facts->config->threads;
  TRY(describe_vdif(facts, header, &facts->rate));
  if (facts->rate) facts->known |= RYLE_FACT_RATE;
  if (facts->rate || facts->config->given & RYLE_FACT_RATE) return RYLE_OK;
  return FAIL(RYLE_INVALID, "these VDIF headers do not tell the sample rate; `rate` supplies it");
}

static ryle_status take_rate(dialect *self, double rate, int64_t times) {
  double frames = rate / (double)times;
  if (!(frames >= 1 && frames <= MOST_FRAMES_A_SECOND) || fabs(frames - rint(frames)) > 1e-6)
    return FAIL(RYLE_INVALID,
                "at a rate of %.10g, a second has %.10g VDIF frames; that must be a whole number, "
                "up to 2^24",
                rate, frames);
  self->per_second = llrint(frames);
  return RYLE_OK;
}

static ryle_status moment(const dialect *self, uint64_t time, double rate, ryle_time *found) {
  int64_t frames = (int64_t)time;
  *found = (ryle_time){frames / self->per_second,
                       (double)(frames % self->per_second) / (double)self->per_second};
  return RYLE_OK;
}

static ryle_status choose_coding(packet_design *design) {
  ryle_type type = design->coding.type, real = type & ~RYLE_COMPLEX;
  if (real > RYLE_U8 && real != RYLE_I16)
    return FAIL(RYLE_INVALID,
                "VDIF holds integers of 1, 2, 4, 8 or 16 bits, not %s; `send.type` "
                "chooses one",
                ryle_type_name(type));
  design->coding = real == RYLE_I8 || real == RYLE_U8
                       ? (ryle_format){.type = (type & RYLE_COMPLEX) | RYLE_U8}
                       : (ryle_format){.type = type, .encoding = RYLE_OFFSET};
  return RYLE_OK;
}

/* As in files, VDIF's channels are [pol][channel]. */
static ryle_status design_frames(dialect *self, packet_design *design) {
  const ryle_reader_info *input = design->input;
  ryle_shape shape = input->shape;
  if (input->unknown & (RYLE_FACT_RATE | RYLE_FACT_START))
    return FAIL(RYLE_INVALID,
                "VDIF needs the input's rate and start; `rate` and `start` give them");
  TRY(check_range("in VDIF, receivers", shape.receivers, 1, MOST_THREADS));
  if (shape.channels & (shape.channels - 1))
    return FAIL(RYLE_INVALID, "channels is %" PRId64 "; VDIF needs a power of 2", shape.channels);
  TRY(choose_coding(design));
  bool pairs = design->coding.type & RYLE_COMPLEX;
  int bits = ryle_type_bits(design->coding.type), epoch = EPOCHS - 1;
  int64_t time_bits = shape.polarizations * shape.channels * bits * (pairs ? 2 : 1);
  int64_t rate = llrint(input->rate), first = llrint(input->start.fraction * input->rate);
  int64_t grid = common_divisor(rate, first), times = 8 * design->wanted_bytes / time_bits + 1;
  while (--times && (grid % times || times * time_bits % 64)) continue;
  while (epoch && self->epochs[epoch] > input->start.seconds) epoch--;
  if (!times || self->epochs[epoch] > input->start.seconds)
    return FAIL(RYLE_INVALID, "no VDIF frame fits: a second and the start, from the year 2000 on, "
                              "must be whole frames, of whole 8-byte words");
  TRY(take_rate(self, input->rate, times));
  design->axes = "receiver,time,pol,channel";
  design->times = times;
  design->channels = shape.channels;
  design->header_bytes = HEADER_BYTES;
  design->first_time =
      (input->start.seconds - self->epochs[epoch]) * self->per_second + first / times;
  design->words[1] = (uint32_t)epoch << 24;
  design->words[2] = (uint32_t)__builtin_ctzll(shape.polarizations * shape.channels) << 24 |
                     (uint32_t)(HEADER_BYTES / 8 + times * time_bits / 64);
  design->words[3] = (uint32_t)pairs << 31 | (bits - 1u) << 26;
  vdif_state_rate(design->words, rate, pairs);
  return RYLE_OK;
}

static void write_header(const dialect *self, const packet_design *design,
                         const packet_label *label, uint8_t *header) {
  const uint64_t words[8] = {[0] = label->time / self->per_second,
                             [1] = label->time % self->per_second,
                             [3] = (uint64_t)label->ids[RYLE_RECEIVER] << 16};
  for (int i = 0; i < COUNT_OF(words); i++)
    store_number(header + 4 * i, 4, false, words[i] | design->words[i]);
}

const packet_format vdif_packets = {"vdif",    start,  parse,         describe,
                                    take_rate, moment, design_frames, write_header};
