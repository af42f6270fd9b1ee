#include "commands/ultrasound/settings.h"

#include "core/arguments.h"

#include <stdio.h>

const char *const MODE_NAMES[] = {"bmode", "velocity", "power", "complex", NULL};

static ryle_status parse_axis(const char *text, void *value) {
  static const char *const names[] = {"frame", "wave", "element", "sample", "part", NULL};
  return parse_choice(text + strspn(text, " "), names, value);
}

static ryle_status parse_axes(const char *text, void *value) {
  axis_list *list = value;
  TRY(parse_list(text, parse_axis, sizeof(int), 1, DATA_AXES, list->axes, &list->count));
  unsigned seen = 0;
  for (int i = 0; i < list->count; i++) {
    if (seen >> list->axes[i] & 1) return FAIL(RYLE_INVALID, "\"%s\" names an axis twice", text);
    seen |= 1u << list->axes[i];
  }
  return seen >> SAMPLE_AXIS & 1 ? RYLE_OK : FAIL(RYLE_INVALID, "\"%s\" lacks sample", text);
}

static ryle_status parse_band(const char *text, void *value) {
  band_width *band = value;
  *band = (band_width){0};
  char number[64];
  int length = (int)strlen(text) - 1;
  if (text[length] != '%') return parse_frequency(text, &band->hertz);
  snprintf(number, sizeof number, "%.*s", length, text);
  TRY(parse_positive(number, &band->share));
  band->share /= 100;
  return RYLE_OK;
}

static ryle_status parse_angles(const char *text, void *value) {
  angle_list *list = value;
  return parse_list(text, parse_degrees, sizeof(double), 1, MOST_ANGLES, list->radians,
                    &list->count);
}

static ryle_status parse_span(const char *text, void *value) {
  pixel_span *span = value;
  TRY(parse_list(text, parse_position, sizeof(double), 1, 3, span->metres, &span->count));
  if (span->count == 1) span->metres[1] = span->metres[0];
  if (span->metres[1] < span->metres[0])
    return FAIL(RYLE_INVALID, "%s ends before it starts", text);
  if (span->count < 3 || span->metres[2] > 0) return RYLE_OK;
  return FAIL(RYLE_INVALID, "the step of %s must be above 0", text);
}

static ryle_status parse_precision(const char *text, void *value) {
  static const char *const names[] = {"cf16", "ci1", "f16", "i1", "fp16", NULL};
  int index;
  TRY(parse_choice(text, names, &index));
  *(ryle_type *)value = index % 2 ? RYLE_CI1 : RYLE_CF16;
  return RYLE_OK;
}

static ryle_status parse_mode(const char *text, void *value) {
  return parse_choice(text, MODE_NAMES, value);
}

static ryle_status parse_product(const char *text, void *value) {
  product_list *list = value;
  const char *equals = strchr(text, '=');
  if (!equals) return FAIL(RYLE_INVALID, "\"%s\" is not MODE=FILE, such as power=p.png", text);
  TRY(check_range("the number of further outputs", list->count + 1, 1, MOST_PRODUCTS - 1));
  char mode[32];
  snprintf(mode, sizeof mode, "%.*s", (int)(equals - text), text);
  list->paths[list->count] = equals + 1;
  return parse_mode(mode, &list->modes[list->count++]);
}

#define AT(member) offsetof(ultrasound_settings, member)

static const option data_options[] = {
    {"axes", "LIST", parse_axes, AT(axes),
     "the array's axes, slowest first, of frame, wave, element, sample and part (default: in that "
     "order)"},
    {"select-frames", "RANGE", parse_range, AT(frames), "use only these, as 8:16 or 8-15"},
    {"rate", "RATE", parse_frequency, AT(config.rate), "samples a second"},
    {"first-sample", "TIME", parse_seconds, AT(config.first_sample_time),
     "its time after the first element fires (default 0)"},
    {"timed-from-origin", NULL, NULL, AT(config.timed_from_origin),
     "times count from when a wave passes the origin instead"},
    {"frequency", "FREQ", parse_frequency, AT(config.frequency), "the centre of the band"},
    {"bandwidth", "FREQ", parse_band, AT(band),
     "the band to use, as 3MHz or 60% (default: 75%, or what the rate allows)"},
    {"demodulation", "FREQ", parse_frequency, AT(config.demodulation),
     "by which IQ data were shifted down (default: the frequency)"},
    {"frame-rate", "RATE", parse_frequency, AT(frame_rate),
     "frames a second, each with all its waves; velocity needs it"},
    {0}};

static const option model_options[] = {
    {"pitch", "LENGTH", parse_length, AT(config.pitch), "between the elements of a linear probe"},
    {"elements", "CSV", parse_input_path, AT(elements_path), "or a table of their x, y and z"},
    {"angles", "LIST", parse_angles, AT(angles[0]),
     "by which the waves are steered towards x, in degrees (default 0)"},
    {"angles-y", "LIST", parse_angles, AT(angles[1]), "the same towards y"},
    {"sound-speed", "SPEED", parse_speed, AT(config.sound_speed), "default 1540m/s"},
    {"f-number", "NUMBER", parse_number, AT(config.f_number),
     "the depth over the width of the aperture (default 1, or 0 with ci1); 0 uses all elements"},
    {"x", "FROM,TO[,STEP]", parse_span, AT(spans[0]),
     "pixels along the probe (default: its length)"},
    {"y", "FROM,TO[,STEP]", parse_span, AT(spans[1]), "pixels across it (default: its width)"},
    {"z", "FROM,TO[,STEP]", parse_span, AT(spans[2]), "pixels in depth (default: all recorded)"},
    {"step", "LENGTH", parse_length, AT(step), "between pixels (default: half a wavelength)"},
    {"matrix", "FILE.npy", parse_input_path, AT(matrix_path),
     "your own matrix instead, [z][x][value] or [z][y][x][value], applied to the frames as they "
     "are"},
    {"precision", "TYPE", parse_precision, AT(config.precision),
     "cf16 (the default), or ci1 for signs"},
    {"memory", "SIZE", parse_bytes, AT(config.memory_bytes),
     "on the device for the matrix; a larger one is applied in pieces"},
    {0}};

static const option product_options[] = {
    {"mode", "NAME", parse_mode, AT(mode),
     "of -o: bmode (the default), velocity, power or complex"},
    {"also", "MODE=FILE", parse_product, AT(products), "a further output; may be repeated"},
    {"ensemble", "FRAMES", parse_count, AT(ensemble),
     "in one Doppler map and one clutter fit (default: all, in equal parts of up to 256)"},
    {"clutter", "ORDER", parse_index, AT(config.clutter_order),
     "remove a polynomial of this order over each ensemble; 0 is the mean (default: nothing)"},
    {"smooth", "PIXELS", parse_count, AT(smoothing),
     "on each axis of a velocity estimate (default 5)"},
    {"dynamic-range", "DB", parse_decibels, AT(dynamic_range), "of a PNG (default 40)"},
    {0}};

const option_group ultrasound_groups[] = {
    {"Data", data_options, 0}, {"Model", model_options, 0}, {"Images", product_options, 0}, {0}};
