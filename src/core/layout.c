/* Reading layouts from text, and fitting them to a shape. */
#include "core/arguments.h"
#include "core/integers.h"

#include <ryle/samples.h>

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

enum { AXES = RYLE_PART + 1, MOST_REPEATS = 4 };

/* Far above any memory, and low enough that positions in bits fit 64-bit integers. */
static const int64_t MOST_VALUES = INT64_C(1) << 50;

static const char *const axis_names[AXES] = {"receiver", "pol", "channel", "time", "part"};

const char *ryle_axis_name(ryle_axis axis) {
  return (unsigned)axis < AXES ? axis_names[axis] : NULL;
}

static const char *skip_spaces(const char *text) {
  while (isspace((unsigned char)*text)) text++;
  return text;
}

/* Reads "axis" or "axis=length", and moves `cursor` past it. */
static ryle_status parse_dimension(const char **cursor, ryle_dimension *dimension) {
  const char *name = skip_spaces(*cursor);
  size_t letters = strcspn(name, ",= \t");
  int axis = 0;
  while (axis < AXES &&
         (strlen(axis_names[axis]) != letters || strncasecmp(name, axis_names[axis], letters) != 0))
    axis++;
  if (axis == AXES)
    return FAIL(RYLE_INVALID, "\"%.*s\" is no axis; use receiver, pol, channel, time or part",
                (int)letters, name);
  *dimension = (ryle_dimension){.axis = (ryle_axis)axis};
  *cursor = skip_spaces(name + letters);
  if (**cursor == '=') {
    char *end;
    errno = 0;
    dimension->length = strtoll(*cursor + 1, &end, 10);
    *cursor = errno || dimension->length < 1 ? name : skip_spaces(end);
  }
  if (**cursor == ',' || !**cursor) return RYLE_OK;
  return FAIL(RYLE_INVALID,
              "\"%.*s\" must be an axis, or an axis=length with a whole number from 1",
              (int)strcspn(name, ","), name);
}

ryle_status ryle_layout_parse(const char *text, ryle_layout *layout) {
  TRY(check_given("text", text));
  TRY(check_given("layout", layout));
  *layout = (ryle_layout){0};
  if (!strcasecmp(text, "blocked")) return RYLE_OK;
  if (!strcasecmp(text, "time-major")) text = "time,channel,receiver,pol";
  if (!strcasecmp(text, "receiver-major")) text = "receiver,channel,time,pol";
  do {
    if (layout->rank == RYLE_MAX_RANK)
      return FAIL(RYLE_INVALID, "a layout has at most %d dimensions", RYLE_MAX_RANK);
    TRY(parse_dimension(&text, &layout->dimensions[layout->rank++]));
  } while (*text++);
  return RYLE_OK;
}

static ryle_status too_large(void) {
  return FAIL(RYLE_INVALID, "the samples would span more than 2^50 values");
}

static ryle_status multiply_sizes(int64_t a, int64_t b, int64_t *product) {
  return __builtin_mul_overflow(a, b, product) || *product > MOST_VALUES ? too_large() : RYLE_OK;
}

/* Fills in the length of the axis's slowest dimension, or checks that it is long enough. */
static ryle_status fit_axis(ryle_layout *layout, ryle_axis axis, int64_t needed) {
  const char *name = axis_names[axis];
  int64_t covered = 1;
  int repeats = 0;
  bool filled = false;
  for (int i = layout->rank - 1; i >= 0; i--) {
    ryle_dimension *dimension = &layout->dimensions[i];
    if (dimension->axis != axis) continue;
    if (filled) return FAIL(RYLE_INVALID, "layout repeats %s: the faster one needs a length", name);
    if (++repeats > MOST_REPEATS)
      return FAIL(RYLE_INVALID, "layout has %s more than %d times", name, MOST_REPEATS);
    filled = !dimension->length;
    if (filled) dimension->length = divide_up(needed, covered);
    TRY(multiply_sizes(covered, dimension->length, &covered));
  }
  if (covered < needed || (axis == RYLE_PART && covered > needed))
    return FAIL(RYLE_INVALID, "layout gives the %s axis a length of %" PRId64 "; it needs %" PRId64,
                name, covered, needed);
  return RYLE_OK;
}

static ryle_status check_dimensions(const ryle_layout *layout, bool *has_part) {
  TRY(check_range("layout.rank", layout->rank, 0, RYLE_MAX_RANK));
  *has_part = false;
  for (int i = 0; i < layout->rank; i++) {
    const ryle_dimension *dimension = &layout->dimensions[i];
    TRY(check_range("an axis of the layout", dimension->axis, 0, RYLE_PART));
    TRY(check_range("a length of the layout", dimension->length, 0, MOST_VALUES));
    TRY(check_range("a stride of the layout", dimension->stride, 0, MOST_VALUES));
    *has_part |= dimension->axis == RYLE_PART;
  }
  return RYLE_OK;
}

ryle_status ryle_layout_resolve(ryle_layout *layout, ryle_type type, ryle_shape shape,
                                int64_t *bytes) {
  TRY(check_given("layout", layout));
  int bits = ryle_type_bits(type);
  if (!bits) return FAIL(RYLE_INVALID, "type is %d, which is no ryle_type", (int)type);
  if (layout->rank == 0)
    *layout = (ryle_layout){5,
                            {{.axis = RYLE_CHANNEL},
                             {.axis = RYLE_TIME},
                             {.axis = RYLE_RECEIVER},
                             {.axis = RYLE_POL},
                             {.axis = RYLE_TIME, .length = 128 / bits}}};
  bool has_part;
  TRY(check_dimensions(layout, &has_part));
  if (!has_part && type & RYLE_COMPLEX) {
    TRY(check_range("layout.rank without the part", layout->rank, 0, RYLE_MAX_RANK - 1));
    layout->dimensions[layout->rank++] = (ryle_dimension){.axis = RYLE_PART};
  }

  const int64_t needed[AXES] = {shape.receivers, shape.polarizations, shape.channels, shape.times,
                                type & RYLE_COMPLEX ? 2 : 1};
  static const char *const fields[AXES] = {"receivers", "polarizations", "channels", "times", ""};
  for (int axis = 0; axis < AXES; axis++) {
    TRY(check_range(fields[axis], needed[axis], 1, MOST_VALUES));
    TRY(fit_axis(layout, (ryle_axis)axis, needed[axis]));
  }

  int64_t extent = 1, values = 1;
  for (int i = layout->rank - 1; i >= 0; i--) {
    ryle_dimension *dimension = &layout->dimensions[i];
    if (!dimension->stride) dimension->stride = extent;
    TRY(multiply_sizes(dimension->stride, dimension->length, &extent));
    values += extent - dimension->stride;
  }
  if (values > MOST_VALUES) return too_large();
  if (bytes) *bytes = divide_up(values * bits, 8);
  return RYLE_OK;
}

int64_t ryle_layout_offset(const ryle_layout *layout, ryle_axis axis, int64_t index) {
  int64_t offset = 0;
  for (int i = layout->rank - 1; i >= 0 && index; i--) {
    const ryle_dimension *dimension = &layout->dimensions[i];
    if (dimension->axis != axis) continue;
    offset += index % dimension->length * dimension->stride;
    index /= dimension->length;
  }
  return offset;
}
