/* SigMF: samples in NAME.sigmf-data, described by the JSON in NAME.sigmf-meta, or both in an
 * archive. Its channels are receivers here, and each capture is a segment. */
#include "formats/readers/sigmf_files.h"

#ifdef RYLE_HAVE_JANSSON

#include "sky/decimal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  recording *recordings;
  int64_t recording_count;
  segment *segments;
  int64_t segment_count;
} sigmf_state;

static const named_coding datatypes[] = {
    {"i8", .type = RYLE_I8},
    {"u8", .type = RYLE_U8},
    {"i16", .type = RYLE_I16},
    {"u16", .type = RYLE_I16, .encoding = RYLE_HALF_OFFSET},
    {"i32", .type = RYLE_F32, .wide = WIDE_I32},
    {"u32", .type = RYLE_F32, .wide = WIDE_U32},
    {"f16", .type = RYLE_F16},
    {"f32", .type = RYLE_F32},
    {"f64", .type = RYLE_F32, .wide = WIDE_F64},
};

/* Keeps `value` if the key is missing. A number may be in quotes. */
static ryle_status get_number(const json_t *object, const char *key, double least, double most,
                              double *value) {
  const json_t *field = json_object_get(object, key);
  if (!field || json_is_null(field)) return RYLE_OK;
  const char *text = json_string_value(field);
  *value = json_is_number(field) ? json_number_value(field) : NAN;
  if (text && (!read_decimal(&text, value) || *text)) *value = NAN;
  if (*value >= least && *value <= most) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA, "%s must be a number from %.15g to %.15g", key, least, most);
}

static ryle_status get_count(const json_t *object, const char *key, int64_t *count) {
  double value = (double)*count;
  TRY(get_number(object, key, 0, 0x1p53, &value));
  *count = (int64_t)value;
  return RYLE_OK;
}

static ryle_status take_datatype(source *self, const char *datatype) {
  if (self->config->type) return set_coding(self, (ryle_format){0}, 1);
  if (!datatype) return FAIL(RYLE_INVALID, "the metadata lack core:datatype; `type` supplies it");
  for (int i = 0; i < COUNT_OF(datatypes) && (*datatype == 'r' || *datatype == 'c'); i++) {
    size_t letters = strlen(datatypes[i].code);
    if (strncmp(datatype + 1, datatypes[i].code, letters) != 0) continue;
    const char *order = datatype + 1 + letters;
    if (*order && strcmp(order, "_le") != 0 && strcmp(order, "_be") != 0) continue;
    ryle_type type = (ryle_type)(datatypes[i].type | (*datatype == 'c' ? RYLE_COMPLEX : 0));
    self->wide = datatypes[i].wide;
    return set_coding(
        self,
        (ryle_format){type, datatypes[i].encoding, strcmp(order, "_be") ? 0 : RYLE_BIG_ENDIAN}, 1);
  }
  return FAIL(RYLE_UNSUPPORTED, "core:datatype is %s, which is unknown; `type` replaces it",
              datatype);
}

static bool has_key_of(const json_t *object, const char *extension) {
  const char *key;
  const json_t *value;
  size_t letters = strlen(extension);
  json_object_foreach((json_t *)object, key, value) {
    if (!strncmp(key, extension, letters) && key[letters] == ':') return true;
  }
  return false;
}

/* Writers mark as required even extensions that only describe, such as the published ones here and
 * any that adds nothing but annotations. */
static bool may_change_samples(const char *extension, const json_t *global,
                               const json_t *captures) {
  static const char *const describing[] = {
      "adsb", "antenna", "capture_details", "signal", "spatial", "traceability", "wifi"};
  for (int i = 0; i < COUNT_OF(describing); i++)
    if (!strcmp(extension, describing[i])) return false;
  if (!strncmp(extension, "ntia-", 5) && strcmp(extension, "ntia-algorithm") != 0) return false;
  bool used = has_key_of(global, extension);
  for (size_t i = 0; i < json_array_size(captures); i++)
    used |= has_key_of(json_array_get(captures, i), extension);
  return used;
}

static ryle_status check_extensions(const source *self, const json_t *global,
                                    const json_t *captures) {
  const json_t *extensions = json_object_get(global, "core:extensions");
  for (size_t i = 0; !self->config->type && i < json_array_size(extensions); i++) {
    const json_t *extension = json_array_get(extensions, i);
    const char *name = get_text(extension, "name");
    if (name && json_is_false(json_object_get(extension, "optional")) &&
        may_change_samples(name, global, captures))
      return FAIL(RYLE_UNSUPPORTED,
                  "it requires the SigMF extension %s, which Ryle does not know; with `type`, the "
                  "samples are read without it",
                  name);
  }
  return RYLE_OK;
}

static ryle_status take_global(source *self, const json_t *global) {
  TRY(take_datatype(self, get_text(global, "core:datatype")));
  double receivers = 1;
  TRY(get_number(global, "core:num_channels", 1, RYLE_READER_MAX_RECEIVERS, &receivers));
  ryle_layout layout = {2, {{.axis = RYLE_TIME}, {RYLE_RECEIVER, (int64_t)receivers, 0}}};
  if (self->config->axes) TRY(given_axes(self, &layout));
  TRY(set_layout(self, layout));
  if (self->rows > 1 || self->granule_times > 1 || self->granule_bits % 8)
    return FAIL(RYLE_INVALID, "in SigMF, time must be the first axis, and a sample whole bytes");
  if (self->config->given & RYLE_FACT_RATE)
    self->rate = self->config->rate;
  else if (get_number(global, "core:sample_rate", LEAST_RATE, MOST_RATE, &self->rate) != RYLE_OK)
    return FAIL(RYLE_BAD_DATA, "%s; `rate` replaces it", ryle_error());
  self->known |= RYLE_FACT_SIDEBAND | (self->rate ? RYLE_FACT_RATE : 0);
  const char *hardware = get_text(global, "core:hw");
  snprintf(self->telescope, sizeof self->telescope, "%s", hardware ? hardware : "");
  return RYLE_OK;
}

static ryle_status take_frequency(source *self, const json_t *capture) {
  double frequency = NAN;
  if (self->config->given & RYLE_FACT_FREQUENCY) return RYLE_OK;
  TRY(get_number(capture, "core:frequency", -1e15, 1e15, &frequency));
  if (self->known & RYLE_FACT_FREQUENCY && !isnan(frequency) && frequency != self->frequency)
    return FAIL(RYLE_UNSUPPORTED,
                "core:frequency changes from %.15g to %.15g; `frequency` sets one for all",
                self->frequency, frequency);
  set_frequency(self, frequency);
  return RYLE_OK;
}

/* What is carried from one capture to the next. */
typedef struct {
  int64_t time;       /* at which the samples so far end */
  int64_t index_lead; /* core:global_index less the time */
  bool has_index;
  int64_t offset, end_offset; /* core:offset of the latest recording, and of the sample after it */
  double resolution;          /* of the dates, in seconds */
  double written_resolution;  /* the same, if their trailing zeros are meant */
  bool warned;
} timeline;

/* A writer rounds all its dates alike, so the one with the most digits tells how. */
static void find_resolution(const sigmf_state *state, timeline *line) {
  int significant = 0, written = 0;
  for (const recording *one = state->recordings; one < state->recordings + state->recording_count;
       one++)
    for (size_t i = 0; i < json_array_size(one->captures); i++) {
      const char *date = get_text(json_array_get(one->captures, i), "core:datetime");
      const char *point = date ? strchr(date, '.') : NULL;
      int digits = point ? (int)strspn(point + 1, "0123456789") : 0;
      written = (int)max64(written, digits);
      while (digits && point[digits] == '0') digits--;
      significant = (int)max64(significant, digits);
    }
  line->resolution = fmax(1.5e-6, pow(10, -significant));
  line->written_resolution = fmax(1.5e-6, pow(10, -written));
}

/* A date tells of a gap if it is later than rounding can make it. A little early means nothing. */
static ryle_status place_by_date(source *self, const char *date, timeline *line) {
  ryle_time time = {0};
  ryle_status status = ryle_time_parse(date, &time);
  if (!(self->known & RYLE_FACT_START)) {
    if (status == RYLE_OK && line->time && self->rate)
      time = ryle_time_add_samples(time, -line->time, self->rate);
    if (!line->time || self->rate) set_start(self, status, time);
    return RYLE_OK;
  }
  if (status != RYLE_OK || !self->rate) return RYLE_OK;
  double seconds = ryle_time_difference(time, self->start),
         late = seconds - (double)line->time / self->rate;
  if (late <= -1 || (line->time && seconds < 0)) return out_of_order();
  if (late > line->resolution * (1 - 1e-9))
    return time_of_seconds(seconds, self->rate, &line->time);
  if (late > line->written_resolution && !line->warned) {
    ryle_warn("%s: core:datetime %s is %.3g s late, which is taken for rounding and not for a gap",
              input_name(self->input, self->cursor.position), date, late);
    line->warned = true;
  }
  return RYLE_OK;
}

/* A global index counts lost samples exactly, so it comes before the date. */
static ryle_status place_capture(source *self, const json_t *capture, timeline *line) {
  int64_t index = -1;
  if (json_object_get(capture, "core:global_index"))
    TRY(get_count(capture, "core:global_index", &index));
  const char *date = get_text(capture, "core:datetime");
  bool counted = index >= 0 && line->has_index && index - line->index_lead >= line->time;
  if (counted) line->time = index - line->index_lead;
  if (date && !(counted && self->known & RYLE_FACT_START)) TRY(place_by_date(self, date, line));
  line->has_index = index >= 0;
  line->index_lead = index - line->time;
  return RYLE_OK;
}

/* The parts of a recording that was split number their samples on from each other, by core:offset.
 * One that starts lower may be another recording, but then only its date can place it. */
static ryle_status place_part(const recording *one, int64_t offset, int64_t first_sample,
                              timeline *line) {
  const json_t *first = json_array_get(one->captures, 0);
  if (line->time && offset < line->offset && !get_text(first, "core:datetime"))
    return out_of_order();
  if (line->time && offset > line->offset &&
      !(line->has_index && json_object_get(first, "core:global_index")))
    line->time += first_sample - line->end_offset;
  line->offset = offset;
  line->end_offset = first_sample;
  return line->time < 0 || line->time > MOST_TIMES ? out_of_order() : RYLE_OK;
}

/* The recording's samples lie from `offset` to `end` of the input. */
static ryle_status add_captures(source *self, const recording *one, int64_t offset, int64_t end,
                                timeline *line) {
  sigmf_state *state = self->state;
  int64_t count = max64(1, (int64_t)json_array_size(one->captures));
  int64_t sample = 0, trailing = 0, first_sample = 0, sample_bytes = self->granule_bits / 8;
  TRY(get_count(one->global, "core:trailing_bytes", &trailing));
  TRY(get_count(one->global, "core:offset", &first_sample));
  end = max64(offset, end - trailing);
  bool indexed = false;
  for (int64_t i = 0; i < count; i++) {
    const json_t *capture = json_array_get(one->captures, i);
    int64_t header = 0, next_sample = ENDLESS;
    TRY(get_count(capture, "core:header_bytes", &header));
    if (!i) {
      /* Sample indices should count from core:offset, but some writers count from the file's start.
       */
      TRY(get_count(capture, "core:sample_start", &sample));
      int64_t before = sample >= first_sample ? sample - first_sample : sample;
      offset += min64(before, (end - offset) / sample_bytes) * sample_bytes;
      TRY(place_part(one, first_sample, first_sample + before, line));
    }
    TRY(get_count(json_array_get(one->captures, i + 1), "core:sample_start", &next_sample));
    if (next_sample < sample)
      return FAIL(RYLE_BAD_DATA, "the captures' core:sample_start goes back");
    TRY(take_frequency(self, capture));
    TRY(place_capture(self, capture, line));
    offset = min64(end, offset + header);
    int64_t times = min64(next_sample - sample, (end - offset) / sample_bytes);
    int64_t capture_end = i + 1 < count ? offset + times * sample_bytes : end;
    state->segments[state->segment_count] = (segment){.offset = offset,
                                                      .end = capture_end,
                                                      .time = line->time,
                                                      .label = state->segment_count + 1};
    state->segment_count++;
    /* A global index that is left out is the capture's core:sample_start. */
    indexed |= line->has_index;
    if (!indexed && i + 1 < count) {
      line->has_index = true;
      line->index_lead = sample - line->time;
    }
    line->time += times;
    line->end_offset += times;
    offset = capture_end;
    sample = next_sample;
  }
  return RYLE_OK;
}

static ryle_status open_datasets(source *self) {
  sigmf_state *state = self->state;
  size_t captures = 0;
  const char **paths = calloc(state->recording_count, sizeof *paths);
  if (!paths) return OUT_OF_MEMORY();
  for (int64_t i = 0; i < state->recording_count; i++) {
    paths[i] = state->recordings[i].data_path;
    captures += 1 + json_array_size(state->recordings[i].captures);
  }
  input_close(self->input);
  ryle_status status = input_open(paths, state->recording_count, (byte_framing){0}, &self->input);
  free(paths);
  TRY(status);
  for (int64_t i = 0; i < state->recording_count; i++) {
    archive_member data = state->recordings[i].data;
    if (data.offset < 0) input_unpack(self->input, i, data.index, data.bytes);
  }
  state->segments = calloc(captures + 1, sizeof *state->segments);
  return state->segments ? RYLE_OK : OUT_OF_MEMORY();
}

static ryle_status open_sigmf(source *self) {
  static const char *const shared_keys[] = {"core:datatype", "core:sample_rate",
                                            "core:num_channels"};
  sigmf_state *state = self->state;
  if (input_is_pipe(self->input))
    return FAIL(RYLE_UNSUPPORTED,
                "SigMF cannot come through a pipe; pipe its samples, with `type`");
  state->recordings = calloc(self->path_count, sizeof *state->recordings);
  if (!state->recordings) return OUT_OF_MEMORY();
  state->recording_count = self->path_count;
  for (int64_t i = 0; i < self->path_count; i++) {
    TRY(read_recording(self, self->paths[i], &state->recordings[i]));
    if (!i) TRY(take_global(self, state->recordings[0].global));
    TRY(check_extensions(self, state->recordings[i].global, state->recordings[i].captures));
    for (int key = 0; key < COUNT_OF(shared_keys); key++) {
      json_t *first = json_object_get(state->recordings[0].global, shared_keys[key]);
      json_t *ours = json_object_get(state->recordings[i].global, shared_keys[key]);
      if (first && ours && !json_equal(first, ours))
        return FAIL(RYLE_BAD_DATA, "%s differs from the first recording's", shared_keys[key]);
    }
  }
  TRY(open_datasets(self));
  timeline line = {0};
  find_resolution(state, &line);
  for (int64_t i = 0; i < state->recording_count; i++) {
    const recording *one = &state->recordings[i];
    int64_t start = i ? input_nth_end(self->input, i - 1) : 0, end = input_nth_end(self->input, i);
    self->cursor.position = start; /* a failure names the file at this position */
    start = min64(end, start + max64(0, one->data.offset));
    TRY(add_captures(self, one, start, min64(end, start + min64(ENDLESS, one->data.bytes)), &line));
  }
  self->cursor.position = 0;
  return RYLE_OK;
}

/* A segment's label is the index of the next. What follows the last is not samples, nor junk. */
static ryle_status next_sigmf_segment(source *self, segment *next, bool *found) {
  const sigmf_state *state = self->state;
  *found = next->label < state->segment_count;
  if (*found)
    *next = state->segments[next->label];
  else
    self->cursor.position = input_end(self->input);
  return RYLE_OK;
}

static void close_sigmf(source *self) {
  sigmf_state *state = self->state;
  for (int64_t i = 0; i < state->recording_count; i++) {
    json_decref(state->recordings[i].root);
    release_inputs(state->recordings[i].metadata_guard);
    free(state->recordings[i].data_path);
  }
  free(state->recordings);
  free(state->segments);
}

#else

static ryle_status open_sigmf(source *self) {
  return FAIL(RYLE_UNSUPPORTED, "SigMF needs jansson (libjansson-dev), and this build lacks it");
}

#endif

const source_format sigmf_source = {
    .name = "sigmf",
    .extensions = {".sigmf-meta", ".sigmf"},
    .recognise = recognise_sigmf,
    .open = open_sigmf,
#ifdef RYLE_HAVE_JANSSON
    .state_bytes = sizeof(sigmf_state),
    .next_segment = next_sigmf_segment,
    .close = close_sigmf,
#endif
};
