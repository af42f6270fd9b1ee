#include "formats/readers/dada_samples.h"

#include <math.h>
#include <stdio.h>

/* Back ends that keep several times of an input together: [time][pol][channel][heap_times]. */
typedef struct {
  const char *instrument;
  int bits;
  int64_t heap_times;
  ryle_encoding encoding;
} back_end;

static const back_end back_ends[] = {
    {"MKBF", 8, 256, RYLE_TWOS_COMPLEMENT},
    {"CASPSR", 8, 4, RYLE_TWOS_COMPLEMENT},
    {"UWB", 16, 2048, RYLE_OFFSET},
};

static const back_end *find_back_end(keywords header) {
  double bits = 0;
  keyword_real(header, "NBIT", &bits);
  for (const back_end *each = back_ends; each < back_ends + COUNT_OF(back_ends); each++)
    if (keyword_is(header, "INSTRUMENT", each->instrument) && (!bits || bits == each->bits))
      return each;
  return NULL;
}

/* The key's value if it is one of these, or NULL. */
static const char *one_of(keywords header, const char *key, const char *const *values) {
  while (*values && !keyword_is(header, key, *values)) values++;
  return *values;
}

/* Headers made for dspsr may leave out NCHAN and NDIM where they are 1. This confirms it: the band
 * times the time between samples is NCHAN for complex samples, and half of that for real ones. */
static bool band_fits(keywords header, double channels, double parts) {
  double megahertz, microseconds;
  return keyword_real(header, "BW", &megahertz) && keyword_real(header, "TSAMP", &microseconds) &&
         fabs(fabs(megahertz) * microseconds / (channels * parts / 2) - 1) < 0.01;
}

static ryle_status read_type(keywords header, ryle_type *type) {
  static const char *const detected[] = {"Intensity", "PPQQ", "Coherence", "Stokes", NULL};
  const char *state = one_of(header, "STATE", detected);
  if (state)
    return FAIL(RYLE_UNSUPPORTED, "STATE is %s, so it holds detected samples and not voltages",
                state);
  int64_t bits = 32, parts = 1;
  double channels = 1;
  keyword_real(header, "NCHAN", &channels);
  if (!keyword_is(header, "NBIT", "-32"))
    TRY(needed_integer(header, "NBIT", 64, 0, "`type`", &bits));
  if (has_keyword(header, "NDIM") || !band_fits(header, channels, 1))
    TRY(needed_integer(header, "NDIM", 2, 0, "`type`", &parts));
  *type = bits < 32 ? integer_type(bits, parts == 2) : parts == 2 ? RYLE_CF32 : RYLE_F32;
  if (*type && bits <= 32) return RYLE_OK;
  return FAIL(RYLE_UNSUPPORTED, "NBIT is %" PRId64 ", not 1, 2, 4, 8, 16 or 32; `type` replaces it",
              bits);
}

static ryle_status take_coding(source *self, keywords header, const back_end *maker) {
  ryle_format coding = {.type = self->config->type};
  if (!coding.type) TRY(read_type(header, &coding.type));
  int bits = ryle_type_bits(coding.type);
  if (!self->config->type && bits < 32) {
    char encoding[TEXT_BYTES];
    if (keyword_is(header, "ENCODING", "OFFSETBINARY"))
      coding.encoding = RYLE_OFFSET;
    else if (keyword_is(header, "ENCODING", "TWOSCOMPLEMENT"))
      coding.encoding = RYLE_TWOS_COMPLEMENT;
    else if (keyword_text(header, "ENCODING", encoding))
      return FAIL(RYLE_UNSUPPORTED,
                  "ENCODING is %s, not TWOSCOMPLEMENT or OFFSETBINARY; `type` replaces it",
                  encoding);
    else if (maker)
      coding.encoding = maker->encoding;
    else if (bits < 8 && !self->config->encoding)
      self->assumed |= RYLE_FACT_CODING;
  }
  if (keyword_is(header, "ENDIAN", "BIG")) coding.order = RYLE_BIG_ENDIAN;
  return set_coding(self, coding, 1);
}

/* `order` spells the axes, slowest first: time, frequency, polarisation, and antenna or signal. If
 * it does not fit the layout, that stays as it is. */
static bool apply_order(const char *order, ryle_layout *layout) {
  static const char *const letters[] = {
      [RYLE_RECEIVER] = "AS", [RYLE_POL] = "P", [RYLE_CHANNEL] = "F", [RYLE_TIME] = "T"};
  ryle_layout sorted = {0};
  for (const char *letter = order; *letter && sorted.rank < layout->rank; letter++)
    for (int i = 0; i < layout->rank; i++)
      if (strchr(letters[layout->dimensions[i].axis], *letter))
        sorted.dimensions[sorted.rank++] = layout->dimensions[i];
  bool usable = *order == 'T' && !strchr(order + 1, 'T') && sorted.rank == (int)strlen(order);
  for (int i = 1; i < layout->rank; i++) {
    ryle_dimension wanted = layout->dimensions[i];
    usable &= max64(1, axis_length(&sorted, wanted.axis)) == wanted.length;
  }
  if (usable) *layout = sorted;
  return usable;
}

/* Recorders write for dspsr, and name themselves; baseband leaves both names unset. */
static void assume_order(source *self, keywords header, ryle_layout *layout) {
  int64_t channels = axis_length(layout, RYLE_CHANNEL);
  if (channels == 1 || axis_length(layout, RYLE_POL) == 1) return;
  bool for_dspsr = has_keyword(header, "INSTRUMENT") || has_keyword(header, "TELESCOPE");
  if (for_dspsr) apply_order("TAFP", layout);
  self->assumed |= RYLE_FACT_AXES;
  static const char *const readers[] = {"baseband", "dspsr"};
  char start[48] = "time", axes[2][96];
  if (axis_length(layout, RYLE_RECEIVER) > 1)
    snprintf(start, sizeof start, "time,receiver=%" PRId64, axis_length(layout, RYLE_RECEIVER));
  snprintf(axes[0], sizeof axes[0], "%s,pol=2,channel=%" PRId64, start, channels);
  snprintf(axes[1], sizeof axes[1], "%s,channel=%" PRId64 ",pol=2", start, channels);
  ryle_warn("%s tells no order of its samples, so it is read as %s would, with `axes` %s; a file "
            "made for %s needs `axes` %s",
            input_name(self->input, 0), readers[for_dspsr], axes[for_dspsr], readers[!for_dspsr],
            axes[!for_dspsr]);
}

/* Drops the letters in front whose axes have a length of 1, as the F of FTP with one channel. */
static const char *skip_single_axes(const char *order, const ryle_layout *layout) {
  while ((*order == 'F' && axis_length(layout, RYLE_CHANNEL) == 1) ||
         (*order == 'P' && axis_length(layout, RYLE_POL) == 1) ||
         (*order && strchr("AS", *order) && axis_length(layout, RYLE_RECEIVER) == 1))
    order++;
  return order;
}

static ryle_status take_order(source *self, keywords header, ryle_layout *layout) {
  static const char *const unread[] = {"MKBFRo", "KPSR", "SKA1", "APSR", "CPSR2", NULL};
  static const char advice[] = "`axes`, with time among them, gives the order of the samples";
  const char *other = one_of(header, "INSTRUMENT", unread);
  for (int i = 0; i < COUNT_OF(back_ends); i++) /* with another NBIT than the table's */
    if (keyword_is(header, "INSTRUMENT", back_ends[i].instrument)) other = back_ends[i].instrument;
  if (other)
    return FAIL(RYLE_UNSUPPORTED, "%s packs its samples in a way that Ryle does not know; %s",
                other, advice);
  char text[TEXT_BYTES];
  const char *order = keyword_text(header, "ORDER", text) ? skip_single_axes(text, layout) : "";
  if (apply_order(order, layout)) return RYLE_OK;
  if (*order && strchr("FPAS", *order) && strchr(order, 'T'))
    return FAIL(RYLE_UNSUPPORTED, "ORDER is %s, which does not start with time; %s", text, advice);
  if (*order &&
      layout->dimensions[1].length * layout->dimensions[2].length * layout->dimensions[3].length >
          1)
    ryle_warn("%s: ORDER is %s, which does not name each axis", input_name(self->input, 0), text);
  assume_order(self, header, layout);
  return RYLE_OK;
}

static ryle_status take_layout(source *self, keywords header, const back_end *maker) {
  const ryle_layout *axes = self->config->axes;
  ryle_layout layout;
  TRY(given_axes(self, &layout));
  if (axes && axes->rank == layout.rank) return set_layout(self, layout); /* they include time */
  int64_t receivers = axis_length(axes, RYLE_RECEIVER), channels = axis_length(axes, RYLE_CHANNEL);
  int64_t pols;
  if (!receivers) TRY(keyword_integer(header, "NANT", 1, RYLE_READER_MAX_RECEIVERS, &receivers));
  TRY(needed_integer(header, "NPOL", 2, axis_length(axes, RYLE_POL), "`axes` pol=N", &pols));
  if (!channels && !has_keyword(header, "NCHAN"))
    channels = band_fits(header, 1, self->coding.type & RYLE_COMPLEX ? 2 : 1);
  TRY(needed_integer(header, "NCHAN", RYLE_READER_MAX_CHANNELS, channels, "`axes` channel=N",
                     &channels));
  layout = (ryle_layout){4,
                         {{.axis = RYLE_TIME},
                          {.axis = RYLE_RECEIVER, .length = max64(1, receivers)},
                          {.axis = RYLE_POL, .length = pols},
                          {.axis = RYLE_CHANNEL, .length = channels}}};
  if (maker)
    layout.dimensions[layout.rank++] =
        (ryle_dimension){.axis = RYLE_TIME, .length = maker->heap_times};
  else
    TRY(take_order(self, header, &layout));
  return set_layout(self, layout);
}

ryle_status describe_dada_samples(source *self, keywords header) {
  const back_end *maker = find_back_end(header);
  TRY(take_coding(self, header, maker));
  self->dc_at_edge = keyword_is(header, "DSB", "0");
  return take_layout(self, header, maker);
}
