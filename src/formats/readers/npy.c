/* NumPy's .npy as a recording: one array, or several that follow each other in time. */
#include "formats/readers/npy_header.h"
#include "formats/readers/source.h"

typedef struct {
  npy_header first;
  int time_index; /* in its shape */
} npy_state;

static const named_coding dtypes[] = {
    {"i1", .type = RYLE_I8},
    {"u1", .type = RYLE_U8},
    {"i2", .type = RYLE_I16},
    {"u2", .type = RYLE_I16, .encoding = RYLE_HALF_OFFSET},
    {"i4", .type = RYLE_F32, .wide = WIDE_I32},
    {"u4", .type = RYLE_F32, .wide = WIDE_U32},
    {"i8", .type = RYLE_F32, .wide = WIDE_I64},
    {"f2", .type = RYLE_F16},
    {"f4", .type = RYLE_F32},
    {"f8", .type = RYLE_F32, .wide = WIDE_F64},
    {"c8", .type = RYLE_CF32},
    {"c16", .type = RYLE_CF32, .wide = WIDE_F64},
};

static ryle_status recognise_npy(source *self, bool *recognised) {
  return starts_with(self, 0, NPY_MAGIC, recognised);
}

/* The array's axes in the order of its shape. */
static ryle_status name_axes(source *self, const npy_header *header, ryle_layout *layout) {
  *layout = (ryle_layout){
      header->rank,
      {{.axis = RYLE_TIME}, {.axis = RYLE_RECEIVER}, {.axis = RYLE_POL}, {.axis = RYLE_CHANNEL}}};
  if (self->config->axes) TRY(given_axes(self, layout));
  if (!self->config->axes && header->rank > 1) self->assumed |= RYLE_FACT_AXES;
  if (!header->rank) return FAIL(RYLE_BAD_DATA, "it holds one number, and no array");
  if (layout->rank != header->rank || (!self->config->axes && header->rank > 4))
    return FAIL(RYLE_INVALID, "the array has %d axes; `axes` must name each, with time among them",
                header->rank);
  for (int i = 0; i < layout->rank; i++) {
    ryle_dimension *dimension = &layout->dimensions[i];
    if (!header->shape[i]) return FAIL(RYLE_BAD_DATA, "it holds no data: the array is empty");
    if (dimension->length && dimension->length != header->shape[i])
      return FAIL(RYLE_INVALID, "`axes` gives %s a length of %" PRId64 ", but it has %" PRId64,
                  ryle_axis_name(dimension->axis), dimension->length, header->shape[i]);
    dimension->length = header->shape[i];
    for (int before = 0; before < i && header->fortran_order; before++)
      if (layout->dimensions[before].axis == dimension->axis)
        return FAIL(RYLE_UNSUPPORTED, "an array in Fortran order cannot repeat an axis");
  }
  return RYLE_OK;
}

static ryle_status take_dtype(source *self, const char *descr, bool has_part) {
  int row = 0;
  while (row < COUNT_OF(dtypes) && strcmp(descr + 1, dtypes[row].code) != 0) row++;
  if (row == COUNT_OF(dtypes))
    return FAIL(RYLE_UNSUPPORTED,
                "its dtype is %s; samples must be integers, or real or complex floats", descr);
  ryle_format coding = {dtypes[row].type, dtypes[row].encoding,
                        *descr == '>' ? RYLE_BIG_ENDIAN : 0};
  if (has_part && coding.type & RYLE_COMPLEX)
    return FAIL(RYLE_INVALID, "its dtype is complex already, so `axes` cannot have a part");
  if (has_part) coding.type = (ryle_type)(coding.type | RYLE_COMPLEX);
  ryle_type given = self->config->type;
  if (given && given != coding.type &&
      (dtypes[row].wide || ryle_type_bits(given) != ryle_type_bits(coding.type) ||
       (given ^ coding.type) & RYLE_COMPLEX))
    return FAIL(RYLE_INVALID, "its dtype is %s, which cannot be read as `type` %s%s", descr,
                ryle_type_name(given),
                given & ~coding.type & RYLE_COMPLEX ? " unless `axes` has a part" : "");
  self->wide = dtypes[row].wide;
  return set_coding(self, coding, 1);
}

static ryle_status open_npy(source *self) {
  npy_state *state = self->state;
  const npy_header *header = &state->first;
  TRY(read_npy_header(self->input, 0, &state->first));
  ryle_layout named, stored = {.rank = header->rank};
  TRY(name_axes(self, header, &named));
  TRY(take_dtype(self, header->descr, axis_length(&named, RYLE_PART) > 0));
  for (int i = 0; i < header->rank; i++) {
    int index = header->fortran_order ? i : header->rank - 1 - i;
    stored.dimensions[header->rank - 1 - i] = named.dimensions[index];
    if (named.dimensions[index].axis == RYLE_TIME) state->time_index = index;
  }
  return set_layout(self, stored);
}

static ryle_status next_npy_segment(source *self, segment *next, bool *found) {
  const npy_state *state = self->state;
  int64_t offset = self->cursor.position;
  TRY(starts_with(self, offset, NPY_MAGIC, found));
  if (!*found) return expect_junk(self, ".npy");
  npy_header header;
  TRY(read_npy_header(self->input, offset, &header));
  int64_t granules = header.shape[state->time_index];
  header.shape[state->time_index] = state->first.shape[state->time_index];
  if (strcmp(header.descr, state->first.descr) != 0 ||
      header.fortran_order != state->first.fortran_order ||
      memcmp(header.shape, state->first.shape, sizeof header.shape) != 0)
    return FAIL(RYLE_BAD_DATA, "its dtype, order or shape differs from the first array's");
  *next = (segment){.offset = offset + header.bytes, .time = self->cursor.end_time};
  next->granules = granules;
  next->end = min64(input_file_end(self->input, offset),
                    next->offset + granules * self->rows * self->granule_bits / 8);
  return RYLE_OK;
}

const source_format npy_source = {
    .name = "npy",
    .extensions = {".npy"},
    .state_bytes = sizeof(npy_state),
    .recognise = recognise_npy,
    .open = open_npy,
    .next_segment = next_npy_segment,
};
