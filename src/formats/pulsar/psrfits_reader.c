/* Reads search-mode PSRFITS. A value is (DATA - ZERO_OFF) DAT_SCL + DAT_OFFS. A weight only tells
 * whether a channel is there, since writers differ in what else they mean by it. */
#include "core/arguments.h"
#include "formats/pulsar/power_file.h"

#define FITS_MAGIC "SIMPLE  ="

#ifdef RYLE_HAVE_CFITSIO
#include "core/integers.h"

#include <fitsio.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

enum { MOST_CHANNELS = 1 << 20, MOST_ROWS_LOST = 1 << 16 };

typedef struct {
  fitsfile *fits;
  int status; /* cfitsio's; after a failure, its calls do nothing */
  int data_column;
  int64_t bits, pols, row_times, rows;
  int64_t first_signed; /* the polarisations from this one on have signed codes */
  bool added;           /* the first two polarisations make the one product */
  double zero;
  int64_t *places; /* [row]: where it belongs, in rows from the first; a recorder may drop some */
  int64_t loaded;  /* the row, from 1, that the next three describe */
  float *weights, *scales, *offsets;
} psrfits_state;

static ryle_status outcome(const power_file *file) {
  const psrfits_state *state = file->state;
  if (!state->status) return RYLE_OK;
  char reason[FLEN_STATUS];
  fits_get_errstatus(state->status, reason);
  return FAIL(RYLE_BAD_DATA, "cannot read %s as PSRFITS: %s", file->path, reason);
}

/* Writers leave a key that they do not know as '*'. */
static double number_of(const psrfits_state *state, const char *key, double otherwise) {
  double value;
  int status = 0;
  return fits_read_key_dbl(state->fits, key, &value, NULL, &status) || !isfinite(value) ? otherwise
                                                                                        : value;
}

static const char *text_of(const psrfits_state *state, const char *key,
                           char text[static FLEN_VALUE]) {
  int status = 0;
  if (fits_read_key_str(state->fits, key, text, NULL, &status) || !strcmp(text, "*")) *text = 0;
  return text;
}

typedef struct {
  int number, type; /* 0 if the table has no such column */
  LONGLONG count;
} table_column;

static table_column column_of(const psrfits_state *state, const char *name) {
  table_column found = {0};
  int status = 0;
  fits_get_colnum(state->fits, CASEINSEN, (char *)name, &found.number, &status);
  fits_get_coltypell(state->fits, found.number, &found.type, &found.count, NULL, &status);
  return status ? (table_column){0} : found;
}

static ryle_status read_primary(power_file *file) {
  psrfits_state *state = file->state;
  power_header *header = &file->header;
  char text[FLEN_VALUE], more[FLEN_VALUE], pair[2 * FLEN_VALUE];
  if (strcasecmp(text_of(state, "OBS_MODE", text), "SEARCH") != 0 && strcasecmp(text, "SRCH") != 0)
    return FAIL(RYLE_UNSUPPORTED, "%s is no search-mode PSRFITS: its OBS_MODE is \"%s\"",
                file->path, text);
  text_of(state, "SRC_NAME", header->source);
  text_of(state, "TELESCOP", header->telescope);
  text_of(state, "FRONTEND", header->frontend);
  snprintf(pair, sizeof pair, "%s,%s", text_of(state, "RA", text), text_of(state, "DEC", more));
  if (ryle_direction_parse(pair, &header->direction)) header->direction = (ryle_direction){0, 0};
  bool swapped = number_of(state, "FD_HAND", 1) < 0;
  if (*text_of(state, "FD_POLN", text))
    memcpy(header->feeds,
           strncasecmp(text, "CIRC", 4) ? swapped ? "yx" : "xy"
           : swapped                    ? "rl"
                                        : "lr",
           sizeof header->feeds);
  header->dm = fmax(number_of(state, "CHAN_DM", 0), 0);
  double day = number_of(state, "STT_IMJD", 0), offset = number_of(state, "STT_OFFS", 0);
  if (day > 0 && day < 1e6 && fabs(offset) < 1e6 &&
      !ryle_time_from_mjd((int64_t)day, number_of(state, "STT_SMJD", 0), &header->start))
    header->start = ryle_time_add(header->start, offset);
  /* GUPPI and its heirs write what can be negative in two's complement, whatever SIGNINT says. */
  text_of(state, "BACKEND", text);
  state->first_signed = strcasestr(text, "UPPI") || !strcasecmp(text, "VEGAS") ? 2 : 4;
  return RYLE_OK;
}

static void read_history(psrfits_state *state, power_header *header) {
  int status = 0, aligned = 0;
  long rows = 0;
  fits_movnam_hdu(state->fits, BINARY_TBL, (char *)"HISTORY", 0, &status);
  fits_get_num_rows(state->fits, &rows, &status);
  fits_read_col_int(state->fits, column_of(state, "DEDISP").number, rows, 1, 1, 0, &aligned, NULL,
                    &status);
  header->aligned = !status && aligned == 1;
}

static ryle_status read_count(const power_file *file, const char *key, int64_t most,
                              int64_t *count) {
  double value = number_of(file->state, key, 0);
  if (!(value >= 1 && value <= (double)most))
    return FAIL(RYLE_BAD_DATA, "%s has %s %g; it must be from 1 to %" PRId64, file->path, key,
                value, most);
  *count = (int64_t)value;
  return RYLE_OK;
}

static ryle_status read_shape(power_file *file) {
  psrfits_state *state = file->state;
  power_header *header = &file->header;
  char products[FLEN_VALUE];
  TRY(read_count(file, "NCHAN", MOST_CHANNELS, &header->channels));
  TRY(read_count(file, "NPOL", 4, &state->pols));
  TRY(read_count(file, "NBITS", 32, &state->bits));
  TRY(read_count(file, "NSBLK", INT32_MAX, &state->row_times));
  if (state->bits & (state->bits - 1) || state->pols == 3)
    return FAIL(RYLE_BAD_DATA,
                "%s has NBITS %" PRId64 " and NPOL %" PRId64 "; both must be powers of two",
                file->path, state->bits, state->pols);
  header->sample_seconds = number_of(state, "TBIN", 0);
  if (!(header->sample_seconds > 0 && header->sample_seconds < 1e6))
    return FAIL(RYLE_BAD_DATA, "%s has no sound TBIN", file->path);
  table_column data = column_of(state, "DATA");
  int64_t item_bits = data.type == TBIT     ? 1
                      : data.type == TBYTE  ? 8
                      : data.type == TSHORT ? 16
                                            : 32;
  bool suits = state->bits <= 8 ? item_bits <= 8 : item_bits == state->bits;
  if (!suits ||
      data.count * item_bits < state->row_times * state->pols * header->channels * state->bits)
    return FAIL(RYLE_BAD_DATA, "%s has no DATA column that fits NSBLK, NPOL, NCHAN and NBITS",
                file->path);
  state->data_column = data.number;
  text_of(state, "POL_TYPE", products);
  bool stokes = *products == 'I' || !strncasecmp(products, "STOKE", 5);
  state->added = state->pols == 2 && !stokes;
  header->products = state->pols == 4 ? 4 : 1;
  header->detection = state->pols < 4         ? RYLE_STOKES_I
                      : stokes                ? RYLE_STOKES_IQUV
                      : strlen(products) == 8 ? RYLE_COHERENCY /* AABBCRCI, XXYYCRCI, LLRRCRCI */
                                              : 0;
  if (state->first_signed == 2 && stokes) state->first_signed = 1;
  if (number_of(state, "SIGNINT", 0) == 1) state->first_signed = 0;
  state->zero = fabs(number_of(state, "ZERO_OFF", 0)); /* some give it the other sign */
  if (header->aligned) header->dm = fmax(number_of(state, "DM", header->dm), 0);
  return RYLE_OK;
}

/* A recorder that stopped leaves fewer rows than the header says. */
static ryle_status count_rows(power_file *file) {
  psrfits_state *state = file->state;
  LONGLONG rows = 0, first_byte = 0;
  struct stat facts = {0};
  fits_get_num_rowsll(state->fits, &rows, &state->status);
  fits_get_hduaddrll(state->fits, NULL, &first_byte, NULL, &state->status);
  TRY(outcome(file));
  stat(file->path, &facts);
  /* cfitsio reads whole records. */
  int64_t bytes = max64(facts.st_size / 2880 * 2880 - first_byte, 0);
  int64_t row_bytes = max64((int64_t)number_of(state, "NAXIS1", 1), 1);
  state->rows = min64(rows, bytes / row_bytes);
  if (state->rows < rows) file->spare_bytes = facts.st_size - first_byte - state->rows * row_bytes;
  if (state->rows > 0) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA, "%s holds no whole row of samples", file->path);
}

/* Often they are floats, and then evenly spaced only within their rounding. */
static ryle_status read_frequencies(power_file *file) {
  psrfits_state *state = file->state;
  power_header *header = &file->header;
  int64_t last = header->channels - 1;
  double *hertz = header->frequencies = calloc((size_t)header->channels, sizeof *hertz);
  if (!hertz) return OUT_OF_MEMORY();
  table_column column = column_of(state, "DAT_FREQ");
  if (column.count < header->channels)
    return FAIL(RYLE_BAD_DATA, "%s has no DAT_FREQ for each channel", file->path);
  fits_read_col_dbl(state->fits, column.number, 1, 1, header->channels, 0, hertz, NULL,
                    &state->status);
  TRY(outcome(file));
  double first = 1e6 * hertz[0], step = last ? (1e6 * hertz[last] - first) / (double)last : 0;
  for (int64_t k = 0; k <= last; k++) {
    double even = first + (double)k * step;
    if (!(even > 0 && fabs(1e6 * hertz[k] - even) < 3e-7 * even) || (last && step == 0))
      return FAIL(RYLE_BAD_DATA, "%s has channels in DAT_FREQ that make no evenly spaced band",
                  file->path);
    hertz[k] = even;
  }
  header->channel_width = fabs(last ? step : 1e6 * number_of(state, "CHAN_BW", 1));
  return RYLE_OK;
}

/* OFFS_SUB has each row's middle, but some writers leave it 0. */
static ryle_status place_rows(power_file *file) {
  psrfits_state *state = file->state;
  power_header *header = &file->header;
  double seconds = (double)state->row_times * header->sample_seconds;
  double before = number_of(state, "NSUBOFFS", 0), first = 0, middle = 0;
  state->places = calloc((size_t)state->rows, sizeof *state->places);
  if (!state->places) return OUT_OF_MEMORY();
  int column = column_of(state, "OFFS_SUB").number;
  for (int64_t row = 0; row < state->rows; row++) {
    if (column)
      fits_read_col_dbl(state->fits, column, row + 1, 1, 1, 0, &middle, NULL, &state->status);
    if (!row) first = middle;
    double next = row ? (double)state->places[row - 1] + 1 : 0;
    double place = round((middle - first) / seconds);
    state->places[row] = (int64_t)(place > next && place < next + MOST_ROWS_LOST ? place : next);
  }
  TRY(outcome(file));
  double told = first / seconds - 0.5;
  if (told > 0.25) before = fabs(told - round(told)) < 0.01 ? round(told) : told;
  if (!(before >= 0 && before * seconds < 1e8))
    return FAIL(RYLE_BAD_DATA, "%s has its first row %g s after its start", file->path,
                before * seconds);
  if (ryle_time_is_known(header->start))
    header->start = ryle_time_add(header->start, before * seconds);
  header->times = (state->places[state->rows - 1] + 1) * state->row_times;
  double padding = (double)(state->rows * state->row_times) - number_of(state, "NSTOT", 0);
  if (padding > 0 && padding < (double)state->row_times) header->times -= (int64_t)padding;
  return RYLE_OK;
}

static ryle_status open_psrfits(power_file *file) {
  psrfits_state *state = file->state = calloc(1, sizeof *state);
  if (!state) return OUT_OF_MEMORY();
  fits_open_diskfile(&state->fits, file->path, READONLY, &state->status);
  TRY(outcome(file));
  TRY(read_primary(file));
  read_history(state, &file->header);
  fits_movnam_hdu(state->fits, BINARY_TBL, (char *)"SUBINT", 0, &state->status);
  TRY(outcome(file));
  TRY(read_shape(file));
  TRY(count_rows(file));
  TRY(read_frequencies(file));
  TRY(place_rows(file));
  size_t series = (size_t)(state->pols * file->header.channels);
  state->weights = calloc(3 * series, sizeof(float));
  if (!state->weights) return OUT_OF_MEMORY();
  state->scales = state->weights + series;
  state->offsets = state->scales + series;
  file->may_lack = state->bits == 32;
  return RYLE_OK;
}

static void close_psrfits(power_file *file) {
  psrfits_state *state = file->state;
  if (!state) return;
  if (state->fits) fits_close_file(state->fits, &(int){0});
  free(state->places);
  free(state->weights);
  free(state);
}

/* A column with one value a channel serves every polarisation. */
static bool read_series(power_file *file, const char *name, float otherwise, float *values) {
  psrfits_state *state = file->state;
  int64_t channels = file->header.channels, series = state->pols * channels;
  table_column column = column_of(state, name);
  int64_t count = column.count >= series ? series : column.count >= channels ? channels : 0;
  if (count)
    fits_read_col_flt(state->fits, column.number, state->loaded, 1, count, 0, values, NULL,
                      &state->status);
  for (int64_t i = count; i < series; i++) values[i] = count ? values[i - channels] : otherwise;
  return count;
}

/* Ryle's own files keep the levels of the input's units in columns of their own. */
static void load_levels(power_file *file, int64_t row) {
  psrfits_state *state = file->state;
  if (state->loaded == row) return;
  state->loaded = row;
  read_series(file, "DAT_WTS", 1, state->weights);
  if (!read_series(file, "ORIG_SCL", 1, state->scales))
    read_series(file, "DAT_SCL", 1, state->scales);
  if (!read_series(file, "ORIG_OFF", 0, state->offsets))
    read_series(file, "DAT_OFFS", 0, state->offsets);
  for (int64_t i = 0; i < state->pols * file->header.channels; i++) {
    state->offsets[i] -= (float)state->zero * state->scales[i];
    if (!(state->weights[i] > 0)) state->offsets[i] = NAN;
    file->may_lack |= !isfinite(state->offsets[i]);
  }
}

/* Codes fill a byte from its high bit. Those of more than 8 bits have become floats. */
static inline float code_at(const void *codes, int64_t index, int bits, bool is_signed) {
  if (bits > 8) return ((const float *)codes)[index];
  int code = ((const uint8_t *)codes)[index * bits / 8];
  if (bits < 8) code = code >> (8 - bits - index * bits % 8) & ((1 << bits) - 1);
  return (float)(is_signed ? code - (code >> (bits - 1) << bits) : code);
}

/* A few times at once, so that both sides of the transpose stay in the cache. */
static void transpose(const power_file *file, const void *codes, int64_t first_code, int64_t times,
                      int64_t stride, float *values) {
  enum { TIMES_TOGETHER = 64 };
  const psrfits_state *state = file->state;
  int64_t channels = file->header.channels, row = state->pols * channels;
  int64_t used = state->added ? row : file->header.products * channels;
  int bits = (int)state->bits;
#pragma omp parallel for
  for (int64_t first = 0; first < times; first += TIMES_TOGETHER)
    for (int64_t series = 0; series < used; series++) {
      bool adds = state->added && series >= channels;
      bool is_signed = series >= state->first_signed * channels;
      float *to = values + (adds ? series - channels : series) * stride;
      float scale = state->scales[series], offset = state->offsets[series];
      for (int64_t t = first; t < min64(first + TIMES_TOGETHER, times); t++)
        to[t] = (adds ? to[t] : 0) + offset +
                scale * code_at(codes, first_code + t * row + series, bits, is_signed);
    }
}

static ryle_status read_row(power_file *file, int64_t row, int64_t time, int64_t times,
                            int64_t stride, float *values) {
  psrfits_state *state = file->state;
  int64_t series = state->pols * file->header.channels, first = time * series;
  int64_t byte_codes = state->bits > 8 ? 1 : 8 / state->bits, skipped = first % byte_codes;
  int64_t count = divide_up(skipped + times * series, byte_codes);
  void *codes = malloc((size_t)count * (state->bits > 8 ? sizeof(float) : 1));
  if (!codes) return OUT_OF_MEMORY();
  load_levels(file, row);
  fits_read_col(state->fits, state->bits > 8 ? TFLOAT : TBYTE, state->data_column, row,
                first / byte_codes + 1, count, NULL, codes, NULL, &state->status);
  if (!state->status) transpose(file, codes, skipped, times, stride, values);
  free(codes);
  return outcome(file);
}

static int by_place(const void *a, const void *b) {
  return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static ryle_status read_psrfits(power_file *file, int64_t time, int64_t times, int64_t stride,
                                float *values) {
  const psrfits_state *state = file->state;
  for (int64_t done = 0, count; done < times; done += count) {
    int64_t place = (time + done) / state->row_times, within = (time + done) % state->row_times;
    count = min64(times - done, state->row_times - within);
    const int64_t *found =
        bsearch(&place, state->places, (size_t)state->rows, sizeof place, by_place);
    if (found) {
      TRY(read_row(file, found - state->places + 1, within, count, stride, values + done));
      continue;
    }
    file->may_lack = true;
    for (int64_t series = 0; series < file->header.products * file->header.channels; series++)
      for (int64_t t = 0; t < count; t++) values[series * stride + done + t] = NAN;
  }
  return RYLE_OK;
}

const power_format psrfits_powers = {FITS_MAGIC, sizeof FITS_MAGIC - 1, open_psrfits, read_psrfits,
                                     close_psrfits};

#else

static ryle_status open_psrfits(power_file *file) {
  return FAIL(RYLE_UNSUPPORTED,
              "this build cannot read PSRFITS; install libcfitsio-dev and build again");
}

static void close_psrfits(power_file *file) {}

const power_format psrfits_powers = {FITS_MAGIC, sizeof FITS_MAGIC - 1, open_psrfits, NULL,
                                     close_psrfits};

#endif
