/* GUPPI RAW: blocks of [antenna][channel][time][pol], each behind a header of 80-byte cards. */
#include "formats/readers/guppi_blocks.h"

#include <math.h>

enum { STUDIED_BLOCKS = 4 };

/* The keys that all blocks must agree in. */
static const char *const shared_keys[] = {"NBITS", "NPOL",    "OBSNCHAN", "NANTS",
                                          "TBIN",  "OVERLAP", "OBSBW"};

typedef struct {
  double shared[COUNT_OF(shared_keys)];
  int64_t overlap;
  double times_per_index; /* of PKTIDX; 0 if it tells nothing */

} guppi_state;

static ryle_status recognise_guppi(source *self, bool *recognised) {
  return is_guppi_header(self, 0, recognised);
}

/* NPOL 4 is two complex polarisations. NPOL 2 is the same to Breakthrough Listen and the ATA, but
 * one to the `baseband` package, whose headers have PKTSIZE and none of the others' keys, and to
 * our writer. */
static ryle_status count_pols(source *self, keywords header, bool is_real, int64_t *pols) {
  int64_t given = axis_length(self->config->axes, RYLE_POL);
  TRY(needed_integer(header, "NPOL", 4, given, "--axes pol=N", pols));
  if (given || is_real) return RYLE_OK;
  if (keyword_is(header, "BACKEND", "RYLE") && *pols == 2) *pols = 1;
  if (*pols == 2 && !has_keyword(header, "NANTS") && !has_keyword(header, "PIPERBLK")) {
    *pols = has_keyword(header, "PKTSIZE") && !has_keyword(header, "CHAN_BW") ? 1 : 2;
    self->assumed |= RYLE_FACT_AXES;
    ryle_warn("%s: writers differ in what NPOL 2 means; it is taken as %s, and --axes pol=%d says "
              "otherwise",
              input_name(self->input, 0),
              *pols == 1 ? "one complex polarisation" : "two polarisations", 3 - (int)*pols);
  }
  if (*pols == 4) *pols = 2;
  return RYLE_OK;
}

/* The levels of 2 bits run from high to low. */
static ryle_status take_coding(source *self, keywords header, bool is_real) {
  ryle_type type = self->config->type;
  int64_t bits = 8;
  if (!type) {
    TRY(keyword_integer(header, "NBITS", 1, 16, &bits));
    if (!has_keyword(header, "NBITS")) self->assumed |= RYLE_FACT_CODING;
    type = integer_type(bits, !is_real);
  }
  if (!type)
    return FAIL(RYLE_UNSUPPORTED, "NBITS is %" PRId64 ", not 2, 4, 8 or 16; --type replaces it",
                bits);
  bits = ryle_type_bits(type);
  return set_coding(self, (ryle_format){.type = type, .order = bits < 8 ? RYLE_MSB_FIRST : 0},
                    bits == 2 && !self->config->encoding ? -1 : 1);
}

static ryle_status take_shape(source *self, keywords header, int64_t *channels) {
  const ryle_layout *axes = self->config->axes;
  int64_t antennas = axis_length(axes, RYLE_RECEIVER), all_channels, pols;
  if (!antennas) TRY(keyword_integer(header, "NANTS", 0, RYLE_READER_MAX_RECEIVERS, &antennas));
  antennas = min64(max64(1, antennas), RYLE_READER_MAX_RECEIVERS + 1);
  int64_t given = min64(axis_length(axes, RYLE_CHANNEL), RYLE_READER_MAX_CHANNELS + 1);
  TRY(needed_integer(header, "OBSNCHAN", antennas * RYLE_READER_MAX_CHANNELS, antennas * given,
                     "--axes channel=N", &all_channels));
  if (all_channels % antennas)
    return FAIL(RYLE_BAD_DATA,
                "OBSNCHAN is %" PRId64 ", which is no multiple of NANTS, %" PRId64
                "; --axes receiver=N,channel=N replaces them",
                all_channels, antennas);
  *channels = all_channels / antennas;

  /* A band that is not cut into channels may be sampled as real values, at twice its width. */
  double megahertz = 0, interval = 0;
  keyword_real(header, "OBSBW", &megahertz);
  keyword_real(header, "TBIN", &interval);
  bool is_real = *channels == 1 && fabs(fabs(1e6 * megahertz * interval) - 0.5) < 0.01 &&
                 !keyword_is(header, "NPOL", "4");
  TRY(take_coding(self, header, is_real));
  ryle_layout layout;
  TRY(given_axes(self, &layout));
  if (axes && axes->rank == layout.rank) return set_layout(self, layout); /* they include time */
  TRY(count_pols(self, header, !(self->coding.type & RYLE_COMPLEX), &pols));

  ryle_dimension time = {.axis = RYLE_TIME}, receiver = {RYLE_RECEIVER, antennas, 0},
                 channel = {RYLE_CHANNEL, *channels, 0}, pol = {RYLE_POL, pols, 0};
  char packets[TEXT_BYTES];
  if (keyword_is(header, "PKTFMT", "SIMPLE"))
    return set_layout(self, (ryle_layout){4, {time, receiver, channel, pol}});
  if (keyword_text(header, "PKTFMT", packets) && !keyword_is(header, "PKTFMT", "1SFA")) {
    self->assumed |= RYLE_FACT_AXES;
    ryle_warn("%s: PKTFMT is %s, which is unknown; channels are taken to come first, before time",
              input_name(self->input, 0), packets);
  }
  return set_layout(self, (ryle_layout){4, {receiver, channel, time, pol}});
}

static ryle_status take_band(source *self, keywords header, int64_t channels) {
  double megahertz, width = 0;
  keyword_real(header, "CHAN_BW", &width);
  set_bandwidth(self, 1e6 * width, 1);
  if (keyword_real(header, "OBSBW", &megahertz)) {
    /* Some arrays' OBSBW counts the channels of every antenna, as OBSNCHAN does. */
    double antennas = (double)max64(1, axis_length(&self->layout, RYLE_RECEIVER));
    double ratio = fabs(megahertz / (double)channels / width);
    if (fabs(ratio - antennas) < 1e-3)
      megahertz /= antennas;
    else if (width && megahertz && fabs(ratio - 1) > 1e-3 &&
             !(self->config->given & RYLE_FACT_CHANNEL_SPACING))
      ryle_warn("%s: CHAN_BW is %g MHz, but OBSBW makes it %g MHz, which is used; --channel-width "
                "replaces both",
                input_name(self->input, 0), width, megahertz / (double)channels);
    set_bandwidth(self, 1e6 * megahertz, channels);
  }
  if (keyword_real(header, "OBSFREQ", &megahertz)) set_frequency(self, 1e6 * megahertz);
  return keyword_rate(self, header, "TBIN", 1);
}

static ryle_status count_granules(const source *self, const guppi_block *block, int64_t *granules) {
  const guppi_state *state = self->state;
  int64_t step_bits = self->granule_bits * self->rows;
  *granules = 8 * block->bytes / step_bits;
  if (8 * block->bytes % step_bits == 0 && *granules * self->granule_times > state->overlap)
    return RYLE_OK;
  return FAIL(RYLE_BAD_DATA,
              "BLOCSIZE is %" PRId64 ", but it must hold a whole number of samples of %" PRId64
              " bits, and more than OVERLAP, %" PRId64 "; --axes and --type replace the shape",
              block->bytes, step_bits, state->overlap);
}

/* With PIPERBLK, PKTIDX counts from SYNCTIME; otherwise from the start of the scan. */
static ryle_status read_epoch(keywords header, ryle_time *epoch) {
  double day = 0, second = 0, fraction = 0;
  *epoch = (ryle_time){0};
  if (has_keyword(header, "PIPERBLK") && keyword_real(header, "SYNCTIME", &second) && second > 0 &&
      second < 1e12)
    return ryle_time_from_unix((int64_t)second, second - floor(second), epoch);
  if (!keyword_real(header, "STT_IMJD", &day) || !keyword_real(header, "STT_SMJD", &second))
    return RYLE_OK;
  keyword_real(header, "STT_OFFS", &fraction);
  if (fabs(day) + fabs(second) + fabs(fraction) > 1e9)
    return FAIL(RYLE_BAD_DATA, "STT_IMJD, STT_SMJD or STT_OFFS is absurd");
  TRY(ryle_time_from_mjd((int64_t)day, second, epoch));
  *epoch = ryle_time_add(*epoch, fraction);
  return RYLE_OK;
}

/* PKTIDX counts packets of PKTSIZE bytes, unless the samples were requantised or the recorder uses
 * it otherwise. Then the smallest step between the first blocks is taken as one block. */
static ryle_status find_index_unit(source *self, guppi_block block, int64_t step) {
  guppi_state *state = self->state;
  double per_block = 0, packet_bytes = 0;
  if (keyword_real(block.header, "PIPERBLK", &per_block) && per_block >= 1) {
    state->times_per_index = (double)step / per_block;
    return RYLE_OK;
  }
  if (keyword_real(block.header, "PKTSIZE", &packet_bytes) && packet_bytes >= 1 &&
      packet_bytes < 1e9)
    state->times_per_index =
        8 * packet_bytes * (double)self->granule_times / (double)(self->granule_bits * self->rows);
  int64_t least = INT64_MAX, steps = 0;
  for (bool found = true; found && steps < STUDIED_BLOCKS - 1;) {
    if (fabs((double)least * state->times_per_index - (double)step) <
        fmax(0.5, state->times_per_index))
      return RYLE_OK;
    int64_t previous = block.index;
    if (block.data_offset + block.bytes > INT64_C(1) << 30 && input_is_pipe(self->input)) break;
    TRY(read_guppi_block(self, block.data_offset + block.bytes, &block, &found));
    found = found && block.index > previous;
    if (found) least = min64(least, block.index - previous);
    steps += found;
  }
  double blocks = (double)least * state->times_per_index / (double)step;
  if (!steps || blocks == 1 || (steps == 1 && blocks > 1 && blocks == floor(blocks)))
    return RYLE_OK;
  state->times_per_index = (double)step / (double)least;
  return RYLE_OK;
}

static ryle_status open_guppi(source *self) {
  guppi_state *state = self->state;
  guppi_block block;
  bool found;
  TRY(read_guppi_block(self, 0, &block, &found));
  if (!found)
    return FAIL(RYLE_BAD_DATA, "it does not start with a GUPPI RAW header, up to an END card");
  keywords header = block.header;
  int64_t channels, granules;
  TRY(take_shape(self, header, &channels));
  TRY(take_band(self, header, channels));
  TRY(keyword_integer(header, "OVERLAP", 0, MOST_BLOCK_BYTES, &state->overlap));
  TRY(count_granules(self, &block, &granules));
  for (int i = 0; i < COUNT_OF(shared_keys); i++)
    keyword_real(header, shared_keys[i], &state->shared[i]);
  keyword_text(header, "TELESCOP", self->telescope);
  keyword_text(header, "SRC_NAME", self->target);
  keyword_direction(self, header, "RA_STR", "DEC_STR");
  keyword_feeds(self, header, "FD_POLN", "FD_HAND");
  ryle_time epoch;
  ryle_status status = read_epoch(header, &epoch);
  if (status != RYLE_OK) set_start(self, status, epoch);

  int64_t step = granules * self->granule_times - state->overlap;
  self->grain = common_divisor(step, state->overlap);
  TRY(find_index_unit(self, block, step));
  double elapsed = (double)max64(0, block.index) * state->times_per_index;
  if (status != RYLE_OK || !ryle_time_is_known(epoch) || elapsed > (double)MOST_TIMES)
    return RYLE_OK;
  ryle_time start = ryle_time_add_samples(epoch, (int64_t)elapsed, self->rate);
  set_start(self, RYLE_OK, ryle_time_add(start, (elapsed - floor(elapsed)) / self->rate));
  if (block.index > 0 && !state->times_per_index) self->assumed |= RYLE_FACT_START;
  return RYLE_OK;
}

/* A PKTIDX that stays the same tells nothing. One that is rounded may be off by a packet. */
static ryle_status place_in_time(const source *self, const segment *previous, segment *next) {
  const guppi_state *state = self->state;
  double step = (double)(previous->granules * self->granule_times - state->overlap);
  double advance = (double)(next->label - previous->label) * state->times_per_index;
  if (next->label < 0 || previous->label < 0) advance = 0;
  if (ryle_time_is_known(next->epoch) && ryle_time_is_known(previous->epoch))
    advance += ryle_time_difference(next->epoch, previous->epoch) * self->rate;
  if (!advance || fabs(advance - step) < state->times_per_index) advance = step;
  return time_of_seconds((double)previous->time + advance, 1, &next->time);
}

static ryle_status next_guppi_segment(source *self, segment *next, bool *found) {
  const guppi_state *state = self->state;
  if (!at_file_start(self)) TRY(skip_guppi_padding(self, next));
  int64_t position = self->cursor.position, granules;
  guppi_block block;
  TRY(read_guppi_block(self, position, &block, found));
  if (!*found) return expect_junk(self, "GUPPI RAW");
  TRY(check_unchanged(block.header, shared_keys, COUNT_OF(shared_keys), state->shared));
  TRY(count_granules(self, &block, &granules));
  segment previous = *next;
  int64_t file_end = input_file_end(self->input, position);
  *next = (segment){.offset = min64(file_end, block.data_offset),
                    .end = min64(file_end, block.data_offset + block.bytes),

                    .granules = granules,
                    .label = block.index};
  if (read_epoch(block.header, &next->epoch) != RYLE_OK) next->epoch = (ryle_time){0};
  return position ? place_in_time(self, &previous, next) : RYLE_OK;
}

const source_format guppi_source = {
    .name = "guppi",
    .state_bytes = sizeof(guppi_state),
    .recognise = recognise_guppi,
    .open = open_guppi,
    .next_segment = next_guppi_segment,
};
