/* A weak scatterer approaches the probe beside a strong one that stands still. With a clutter
 * filter, and any matrix in pieces, it must show at its place with its speed and its power. */
#include "selftest/ultrasound.h"

#include "core/arguments.h"

#include <math.h>
#include <ryle/ultrasound.h>
#include <stdlib.h>

enum { FRAMES = 8, WAVES = 2, ELEMENTS = 24, SAMPLES = 200, SIDE = 15, PIXELS = SIDE * SIDE };
enum { ROW = 9, COLUMN = 4 };

static const double RATE = 20e6, FIRST_TIME = 8e-6, FREQUENCY = 5e6, PULSE_SECONDS = 0.3e-6;
static const double SPEED = 1540, PITCH = 0.3e-3, STEP = 0.3e-3, LEFT = -2.1e-3, TOP = 7e-3;
static const double ANGLES[WAVES][2] = {{-0.1, 0}, {0.15, 0}};
/* It turns the phase once in the ensemble, which the mean does not remove. */
static const double FRAME_RATE = 4000, VELOCITY = 1540.0 * 4000 / (2 * 5e6 * FRAMES);

typedef struct {
  float samples[FRAMES][WAVES][ELEMENTS][SAMPLES];
  float images[FRAMES][PIXELS][2];
  float power[PIXELS], velocity[PIXELS];
} scene;

static void add_echoes(float traces[ELEMENTS][SAMPLES], double angle, double x, double z,
                       double size) {
  double half_length = PITCH * (ELEMENTS - 1) / 2;
  double outward = x * sin(angle) + z * cos(angle) + half_length * fabs(sin(angle));
  for (int e = 0; e < ELEMENTS; e++)
    for (int i = 0; i < SAMPLES; i++) {
      double late =
          FIRST_TIME + i / RATE - (outward + hypot(x + half_length - e * PITCH, z)) / SPEED;
      traces[e][i] +=
          (float)(size * exp(-pow(late / PULSE_SECONDS, 2) / 2) * cos(2 * M_PI * FREQUENCY * late));
    }
}

static ryle_status make_maps(ryle_ultrasound *imager, scene *self) {
  for (int frame = 0; frame < FRAMES; frame++)
    for (int wave = 0; wave < WAVES; wave++) {
      double moved = VELOCITY * (frame - (FRAMES - 1) / 2.0) / FRAME_RATE;
      add_echoes(self->samples[frame][wave], ANGLES[wave][0], LEFT + COLUMN * STEP,
                 TOP + ROW * STEP - moved, 1);
      add_echoes(self->samples[frame][wave], ANGLES[wave][0], 1e-3, 8e-3, 1000);
    }
  ryle_ultrasound_args args = {
      .size = sizeof args, .samples = self->samples, .images = self->images[0][0]};
  TRY(ryle_ultrasound_run(imager, &args));
  ryle_ultrasound_map_args map = {.size = sizeof map,
                                  .mode = RYLE_DOPPLER_POWER,
                                  .images = args.images,
                                  .frames = FRAMES,
                                  .map = self->power,
                                  .frame_rate = FRAME_RATE};
  TRY(ryle_ultrasound_map(imager, &map));
  map.mode = RYLE_DOPPLER_VELOCITY;
  map.map = self->velocity;
  return ryle_ultrasound_map(imager, &map);
}

static ryle_status judge(const scene *self, ryle_type precision) {
  int peak = 0;
  for (int i = 0; i < PIXELS; i++)
    if (self->power[i] > self->power[peak]) peak = i;
  /* Equal signs correlate at 1, and the motion lowers that. */
  double gain = sqrt((double)self->power[peak]) / (precision == RYLE_CI1 ? 1 : WAVES * ELEMENTS);
  if (peak == ROW * SIDE + COLUMN && fabs(self->velocity[peak] / VELOCITY - 1) < 0.05 &&
      gain > (precision == RYLE_CI1 ? 0.5 : 0.9) && gain < 1.02)
    return RYLE_OK;
  return FAIL(RYLE_DEVICE_FAILED,
              "the scatterer shows in pixel %d at %g m/s with a gain of %g, not in %d at %g m/s",
              peak, self->velocity[peak], gain, ROW * SIDE + COLUMN, VELOCITY);
}

ryle_status check_ultrasound(ryle_device *device, ryle_type precision, bool by_svd) {
  ryle_ultrasound_config config = {.size = sizeof config,
                                   .frames = FRAMES,
                                   .waves = WAVES,
                                   .elements = ELEMENTS,
                                   .samples = SAMPLES,
                                   .rate = RATE,
                                   .first_sample_time = FIRST_TIME,
                                   .frequency = FREQUENCY,
                                   .bandwidth = 2.5e6,
                                   .pitch = PITCH,
                                   .angles = ANGLES[0],
                                   .sound_speed = SPEED,
                                   .x = {SIDE, LEFT, STEP},
                                   .y = {1, 0, 0},
                                   .z = {SIDE, TOP, STEP},
                                   .precision = precision,
                                   .clutter = by_svd ? RYLE_SVD_CLUTTER : RYLE_POLYNOMIAL_CLUTTER,
                                   .clutter_order = by_svd,
                                   .memory_bytes = 50000};
  ryle_ultrasound *imager;
  TRY(ryle_ultrasound_create(device, &config, &imager));
  scene *self = calloc(1, sizeof *self);
  ryle_status status = self ? make_maps(imager, self) : OUT_OF_MEMORY();
  if (status == RYLE_OK) status = judge(self, precision);
  free(self);
  ryle_ultrasound_destroy(imager);
  return status;
}
