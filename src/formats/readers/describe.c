/* How a format describes its recording: coding, layout and facts. */
#include "formats/readers/source.h"

#include <math.h>

/* A buffer holds at least one granule of every row. */
static const int64_t MOST_GRANULE_BYTES = INT64_C(1) << 31;

ryle_type integer_type(int64_t bits, bool is_complex) {
  static const ryle_type types[] = {RYLE_I1, RYLE_I2, RYLE_I4, RYLE_I8, RYLE_I16};
  for (int i = 0; i < COUNT_OF(types); i++)
    if (bits == 1 << i) return (ryle_type)(types[i] | (is_complex ? RYLE_COMPLEX : 0));
  return RYLE_TYPE_DEFAULT;
}

int stored_bits(const source *self) {
  if (self->wide == WIDE_I24) return 24;
  return self->wide == WIDE_F64 || self->wide == WIDE_I64 ? 64 : ryle_type_bits(self->coding.type);
}

ryle_status set_coding(source *self, ryle_format coding, double scale) {
  const ryle_reader_config *config = self->config;
  if (config->type && (config->type ^ coding.type) & ~RYLE_COMPLEX) {
    coding = (ryle_format){.order = coding.order};
    scale = 1;
    self->wide = NOT_WIDE;
  }
  if (config->type) coding.type = config->type;
  if (config->encoding && (coding.type & ~RYLE_COMPLEX) == RYLE_U8 && !config->type)
    coding.type = (ryle_type)(RYLE_I8 | (coding.type & RYLE_COMPLEX));
  if (config->encoding) coding.encoding = config->encoding;
  coding.order |= config->order;
  self->coding = coding;
  self->scale = scale;
  return ryle_format_resolve(&self->coding);
}

int64_t axis_length(const ryle_layout *layout, ryle_axis axis) {
  int64_t product = 0;
  for (int i = 0; layout && i < layout->rank; i++) {
    int64_t length = layout->dimensions[i].length;
    if (layout->dimensions[i].axis != axis || !length) continue;
    if (__builtin_mul_overflow(max64(product, 1), length, &product)) return INT64_MAX;
  }
  return product;
}

static int slowest_time(const ryle_layout *layout) {
  int i = 0;
  while (i < layout->rank && layout->dimensions[i].axis != RYLE_TIME) i++;
  return i;
}

static ryle_status insert_dimension(ryle_layout *layout, int at, ryle_dimension dimension) {
  if (layout->rank == RYLE_MAX_RANK)
    return FAIL(RYLE_INVALID, "there are more than %d axes, with time and part", RYLE_MAX_RANK);
  memmove(&layout->dimensions[at + 1], &layout->dimensions[at],
          (size_t)(layout->rank++ - at) * sizeof dimension);
  layout->dimensions[at] = dimension;
  return RYLE_OK;
}

ryle_status given_axes(const source *self, ryle_layout *layout) {
  *layout = self->config->axes ? *self->config->axes : (ryle_layout){0};
  for (int i = 0; i < layout->rank; i++)
    if (layout->dimensions[i].axis == RYLE_PART && !layout->dimensions[i].length)
      layout->dimensions[i].length = 2;
  if (slowest_time(layout) < layout->rank) return RYLE_OK;
  return insert_dimension(layout, 0, (ryle_dimension){.axis = RYLE_TIME});
}

static ryle_status check_lengths(const source *self, const ryle_layout *layout) {
  static const int64_t limits[] = {[RYLE_RECEIVER] = RYLE_READER_MAX_RECEIVERS,
                                   [RYLE_POL] = 2,
                                   [RYLE_CHANNEL] = RYLE_READER_MAX_CHANNELS};
  for (int axis = 0; axis < COUNT_OF(limits); axis++) {
    int64_t length = axis_length(layout, (ryle_axis)axis);
    if (length > limits[axis])
      return FAIL(self->config->axes ? RYLE_INVALID : RYLE_BAD_DATA,
                  "the %s axis has a length of %" PRId64 ", and the limit is %" PRId64
                  "; `axes` names the axes",
                  ryle_axis_name((ryle_axis)axis), length, limits[axis]);
  }
  int64_t parts = axis_length(layout, RYLE_PART);
  if (parts && parts != (self->coding.type & RYLE_COMPLEX ? 2 : 1))
    return FAIL(RYLE_INVALID, "the part axis has a length of %" PRId64 ", but the type is %s",
                parts, ryle_type_name(self->coding.type));
  return RYLE_OK;
}

ryle_status set_layout(source *self, ryle_layout layout) {
  TRY(check_lengths(self, &layout));
  if (self->coding.type & RYLE_COMPLEX && !axis_length(&layout, RYLE_PART))
    TRY(insert_dimension(&layout, layout.rank, (ryle_dimension){.axis = RYLE_PART, .length = 2}));
  int time = slowest_time(&layout);
  double bits = stored_bits(self);
  for (int i = 0; i < layout.rank; i++) {
    if (i == time) continue;
    if (!layout.dimensions[i].length)
      return FAIL(RYLE_INVALID, "`axes` must give %s a length, as in %s=2",
                  ryle_axis_name(layout.dimensions[i].axis),
                  ryle_axis_name(layout.dimensions[i].axis));
    bits *= (double)layout.dimensions[i].length;
  }
  if (bits / 8 > (double)MOST_GRANULE_BYTES)
    return FAIL(self->config->axes ? RYLE_INVALID : RYLE_BAD_DATA,
                "one step in time takes %.3g bytes, and the limit is 2 GiB", bits / 8);

  /* Axes of length 1 would make rows of what is really one. */
  self->layout.rank = 0;
  self->rows = self->granule_times = self->inputs = 1;
  self->granule_bits = stored_bits(self);
  for (int i = 0; i < layout.rank; i++) {
    ryle_dimension dimension = layout.dimensions[i];
    if (i == time) dimension.length = 0;
    if (i == time) self->time_dimension = self->layout.rank;
    if (dimension.length != 1) self->layout.dimensions[self->layout.rank++] = dimension;
    if (dimension.axis <= RYLE_CHANNEL) self->inputs *= dimension.length;
    if (i < time) self->rows *= dimension.length;
    if (i > time) self->granule_bits *= dimension.length;
    if (i > time && dimension.axis == RYLE_TIME) self->granule_times *= dimension.length;
  }
  return RYLE_OK;
}

void set_bandwidth(source *self, double hertz, int64_t channels) {
  if (!hertz || !isfinite(hertz)) return;
  self->channel_spacing = hertz / (double)channels;
  self->sideband = hertz < 0 ? RYLE_LOWER_SIDEBAND : RYLE_UPPER_SIDEBAND;
  self->known |= RYLE_FACT_CHANNEL_SPACING | RYLE_FACT_SIDEBAND;
}

void set_frequency(source *self, double hertz) {
  if (!isfinite(hertz) || hertz == 0) return; /* writers put 0 where they do not know it */
  self->frequency = hertz;
  self->known |= RYLE_FACT_FREQUENCY;
}

void set_interval(source *self, double seconds) {
  double rate = 1 / seconds, whole = round(rate);
  self->rate = fabs(rate - whole) < 1e-11 * rate ? whole : rate;
  self->known |= RYLE_FACT_RATE;
}

void set_start(source *self, ryle_status status, ryle_time start) {
  int64_t day;
  double seconds;
  if (status == RYLE_OK) status = ryle_time_to_mjd(start, &day, &seconds);
  if (status == RYLE_OK) {
    self->start = start;
    self->known |= RYLE_FACT_START;
  } else if (!(self->config->given & RYLE_FACT_START)) {
    ryle_warn("%s: the start time is unusable (%s); `start` supplies one",
              input_name(self->input, 0), ryle_error());
  }
}

ryle_status time_of_seconds(double seconds, double rate, int64_t *time) {
  double samples = round(seconds * rate);
  if (!(fabs(samples) < (double)MOST_TIMES))
    return FAIL(RYLE_BAD_DATA, "a header's time is %.3g s from the start", seconds);
  *time = (int64_t)samples;
  return RYLE_OK;
}
