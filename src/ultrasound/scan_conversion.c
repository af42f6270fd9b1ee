/* From a sector's maps to the box round it. */
#include "core/arguments.h"
#include "core/integers.h"
#include "ultrasound/scan.h"

/* A place among the map's pixels, or false if that is more than half a pixel outside. An axis with
 * one pixel is a plane, which the box shows wherever it lies. */
static bool place_on(ryle_grid_axis axis, double value, double *place) {
  double last = (double)(axis.count - 1),
         exact = axis.count > 1 ? (value - axis.first) / axis.step : 0;
  *place = fmin(fmax(exact, 0), last);
  return fabs(*place - exact) <= 0.5;
}

static float value_at(const ryle_ultrasound_info *info, const float *map, bool blends,
                      const double point[3]) {
  double range = distance_between(point, (double[]){0, 0, info->apex}), places[3], sum = 0;
  if (!place_on(info->x, atan2(point[0], point[2] - info->apex), &places[0]) ||
      !place_on(info->y, range > 0 ? asin(point[1] / range) : 0, &places[1]) ||
      !place_on(info->z, range - info->radius, &places[2]))
    return 0;
  const int64_t strides[] = {1, info->x.count, info->x.count * info->y.count};
  for (int corner = 0; corner < 8; corner++) {
    double weight = 1;
    int64_t index = 0;
    for (int d = 0; d < 3; d++) {
      double place = blends ? places[d] : round(places[d]), whole = floor(place);
      weight *= corner >> d & 1 ? place - whole : 1 - (place - whole);
      index += ((int64_t)whole + (corner >> d & 1)) * strides[d];
    }
    if (weight > 0) sum += weight * map[index];
  }
  return (float)sum;
}

ryle_status ryle_ultrasound_to_box(const ryle_ultrasound *imager, ryle_ultrasound_mode mode,
                                   const float *map, float *box) {
  ryle_ultrasound_info info = {.size = sizeof info};
  TRY(ryle_ultrasound_describe(imager, &info));
  TRY(check_given("map", map));
  TRY(check_given("box", box));
  if (!info.is_sector) {
    memcpy(box, map, (size_t)info.pixels * sizeof *map);
    return RYLE_OK;
  }
  int64_t columns = info.box[0].count, rows = info.box[1].count;
#pragma omp parallel for
  for (int64_t i = 0; i < columns * rows * info.box[2].count; i++) {
    double point[] = {axis_value(info.box[0], i % columns),
                      axis_value(info.box[1], i / columns % rows),
                      axis_value(info.box[2], i / columns / rows)};
    box[i] = value_at(&info, map, mode != RYLE_DOPPLER_VELOCITY, point);
  }
  return RYLE_OK;
}
