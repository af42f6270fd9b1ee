/* Reads a whole .npy array, in any order of its axes. */
#include "formats/npy_array.h"

#include "core/arguments.h"
#include "core/codec.h"
#include "core/integers.h"
#include "formats/readers/npy_header.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef void run_converter(const char *from, int64_t stride, int64_t count, float *to, int step);

#define CONVERTER(name, type, value)                                                               \
  static void name(const char *from, int64_t stride, int64_t count, float *to, int step) {         \
    for (int64_t i = 0; i < count; i++) {                                                          \
      type code;                                                                                   \
      memcpy(&code, from + i * stride, sizeof code);                                               \
      to[i * step] = (float)(value);                                                               \
    }                                                                                              \
  }

CONVERTER(from_i1, int8_t, code)
CONVERTER(from_i2, int16_t, code)
CONVERTER(from_i4, int32_t, code)
CONVERTER(from_i8, int64_t, code)
CONVERTER(from_u1, uint8_t, code - 127.5)
CONVERTER(from_u2, uint16_t, code - 32767.5)
CONVERTER(from_u4, uint32_t, code - 2147483647.5)
CONVERTER(from_f2, uint16_t, half_value(code))
CONVERTER(from_f4, float, code)
CONVERTER(from_f8, double, code)

typedef struct {
  const char *code;
  int part_bytes, parts;
  run_converter *convert;
} dtype;

static const dtype DTYPES[] = {
    {"i1", 1, 1, from_i1}, {"i2", 2, 1, from_i2}, {"i4", 4, 1, from_i4}, {"i8", 8, 1, from_i8},
    {"u1", 1, 1, from_u1}, {"u2", 2, 1, from_u2}, {"u4", 4, 1, from_u4}, {"f2", 2, 1, from_f2},
    {"f4", 4, 1, from_f4}, {"f8", 8, 1, from_f8}, {"c8", 4, 2, from_f4}, {"c16", 8, 2, from_f8}};

enum { TASK_VALUES = 1 << 14 };

struct ryle_array {
  npy_header header; /* its shape follows a transposition */
  const dtype *type;
  int64_t strides[RYLE_MAX_RANK]; /* in bytes */
  int64_t values, file_bytes;
  char *file;
};

static ryle_status take_header(ryle_array *self, byte_input *input) {
  npy_header *header = &self->header;
  if (input_is_pipe(input))
    return FAIL(RYLE_UNSUPPORTED, "an array must be a file, and not a pipe");
  TRY(read_npy_header(input, 0, header));
  for (int i = 0; i < COUNT_OF(DTYPES); i++)
    if (!strcmp(header->descr + 1, DTYPES[i].code)) self->type = &DTYPES[i];
  if (!self->type)
    return FAIL(RYLE_UNSUPPORTED,
                "its dtype is %s; it must hold integers, or real or complex floats", header->descr);
  int64_t value_bytes = self->type->parts * self->type->part_bytes;
  self->values = 1;
  for (int i = 0; i < header->rank; i++) {
    int axis = header->fortran_order ? i : header->rank - 1 - i;
    self->strides[axis] = self->values * value_bytes;
    self->values *= header->shape[axis];
  }
  if (!header->rank || !self->values)
    return FAIL(RYLE_BAD_DATA, "it holds no array, or an empty one");
  self->file_bytes = header->bytes + self->values * value_bytes;
  if (input_end(input) >= self->file_bytes) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA, "it is cut short: it has %" PRId64 " of %" PRId64 " bytes",
              input_end(input), self->file_bytes);
}

static ryle_status map_file(ryle_array *self, const char *path) {
  byte_input *input;
  ryle_status status = input_open(&path, 1, (byte_framing){0}, &input);
  if (status == RYLE_OK) {
    status = take_header(self, input);
    if (status != RYLE_OK) ryle_set_error("%s: %s", path, ryle_error());
  }
  int64_t extra = status == RYLE_OK ? input_end(input) - self->file_bytes : 0;
  input_close(input);
  TRY(status);
  if (extra) ryle_warn("%s: %" PRId64 " bytes after the array are not used", path, extra);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  void *mapped =
      file < 0 ? MAP_FAILED : mmap(NULL, (size_t)self->file_bytes, PROT_READ, MAP_PRIVATE, file, 0);
  if (mapped == MAP_FAILED)
    status = FAIL(RYLE_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
  else
    self->file = mapped;
  if (file >= 0) close(file);
  return status;
}

ryle_status ryle_array_open(const char *path, ryle_array **array) {
  TRY(check_given("array", array));
  *array = NULL;
  TRY(check_given("path", path));
  ryle_array *made = calloc(1, sizeof *made);
  if (!made) return OUT_OF_MEMORY();
  ryle_status status = map_file(made, path);
  if (status == RYLE_OK)
    *array = made;
  else
    ryle_array_close(made);
  return status;
}

void ryle_array_close(ryle_array *array) {
  if (array && array->file) munmap(array->file, (size_t)array->file_bytes);
  free(array);
}

ryle_status ryle_array_describe(const ryle_array *array, ryle_array_info *info) {
  TRY(check_given("array", array));
  ryle_array_info ours = {.rank = array->header.rank, .is_complex = array->type->parts == 2};
  memcpy(ours.shape, array->header.shape, sizeof ours.shape);
  return give_struct("info", info, &ours, sizeof ours);
}

ryle_status ryle_array_transpose(ryle_array *array, const int32_t *order) {
  TRY(check_given("array", array));
  TRY(check_given("order", order));
  ryle_array turned = *array;
  unsigned seen = 0;
  for (int i = 0; i < array->header.rank; i++) {
    TRY(check_range("an axis", order[i], 0, array->header.rank - 1));
    if (seen >> order[i] & 1) return FAIL(RYLE_INVALID, "the order has axis %d twice", order[i]);
    seen |= 1u << order[i];
    turned.header.shape[i] = array->header.shape[order[i]];
    turned.strides[i] = array->strides[order[i]];
  }
  *array = turned;
  return RYLE_OK;
}

static void convert_swapped(const dtype *type, const char *from, int64_t stride, int64_t count,
                            float *to, int step) {
  for (int64_t i = 0; i < count; i++) {
    char code[8];
    for (int b = 0; b < type->part_bytes; b++)
      code[b] = from[i * stride + type->part_bytes - 1 - b];
    type->convert(code, 0, 1, to + i * step, step);
  }
}

/* Reads up to the end of the last axis, and returns how many values that was. */
static int64_t read_run(const ryle_array *self, int64_t index, int64_t most, int parts, float *to) {
  const npy_header *header = &self->header;
  int last = header->rank - 1;
  int64_t count = min64(most, header->shape[last] - index % header->shape[last]);
  const char *from = self->file + header->bytes;
  for (int axis = last; axis >= 0; index /= header->shape[axis--])
    from += index % header->shape[axis] * self->strides[axis];
  if (parts > self->type->parts) memset(to, 0, (size_t)count * sizeof(float[2]));
  for (int part = 0; part < self->type->parts; part++, from += self->type->part_bytes)
    if (*header->descr == '>')
      convert_swapped(self->type, from, self->strides[last], count, to + part, parts);
    else
      self->type->convert(from, self->strides[last], count, to + part, parts);
  return count;
}

ryle_status ryle_array_read(const ryle_array *array, int64_t first, int64_t count, ryle_type type,
                            float *values) {
  TRY(check_given("array", array));
  TRY(check_given("values", values));
  TRY(check_range("first", first, 0, array->values));
  TRY(check_range("count", count, 0, array->values - first));
  if (type != RYLE_CF32 && (type != RYLE_F32 || array->type->parts == 2))
    return FAIL(RYLE_INVALID, "the type must be cf32, or f32 for a real array");
  int parts = type == RYLE_CF32 ? 2 : 1;
#pragma omp parallel for if (count > 4 * TASK_VALUES)
  for (int64_t task = 0; task < count; task += TASK_VALUES)
    for (int64_t i = task, end = min64(task + TASK_VALUES, count); i < end;)
      i += read_run(array, first + i, end - i, parts, values + i * parts);
  return RYLE_OK;
}
