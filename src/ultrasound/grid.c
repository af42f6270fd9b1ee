/* The pixels: a box or a sector, and the box that a sector's maps are shown in. */
#include "core/arguments.h"
#include "core/integers.h"
#include "ultrasound/scan.h"

static const double MOST_PIXELS = 1 << 30;
/* A sector's box has at most about this many pixels for each of the sector's own. */
static const double MOST_BOX_RATIO = 8;

/* Fills in an axis that has no count, centred on the span. */
static ryle_grid_axis span_axis(ryle_grid_axis axis, double from, double to, double usual_step) {
  if (axis.count) return axis;
  double step = axis.step != 0 ? axis.step : usual_step;
  double gaps = floor(fmin(fmax((to - from) / fabs(step), 0), MOST_PIXELS) + 1e-6);
  return (ryle_grid_axis){(int64_t)gaps + 1, (from + to - gaps * step) / 2, step};
}

static ryle_status angle_axis(const scan *self, int d, const ryle_angle_span *span,
                              ryle_grid_axis *axis) {
  if (!(span->from >= -M_PI_2 && span->from <= span->to && span->to <= M_PI_2 && span->step >= 0))
    return FAIL(
        RYLE_INVALID,
        "`%s` runs from %g to %g degrees; it must rise, and stay within 90 of straight ahead",
        d ? "sector_y" : "sector", span->from * 180 / M_PI, span->to * 180 / M_PI);
  double width = fmax(self->most[d] - self->least[d], 4 * self->wavelength);
  *axis = span_axis((ryle_grid_axis){.step = span->step}, span->from, span->to,
                    self->wavelength / width / 4);
  return RYLE_OK;
}

void pixel_point(const ryle_ultrasound_info *info, const int64_t indices[3], double point[3]) {
  double x = axis_value(info->x, indices[0]), y = axis_value(info->y, indices[1]);
  double z = axis_value(info->z, indices[2]), range = info->radius + z;
  point[0] = info->is_sector ? range * sin(x) * cos(y) : x;
  point[1] = info->is_sector ? range * sin(y) : y;
  point[2] = info->is_sector ? range * cos(x) * cos(y) + info->apex : z;
}

/* The extremes lie at the ends of the axes, or straight ahead. */
static void enclose_sector(ryle_ultrasound_info *info) {
  const ryle_grid_axis axes[] = {info->x, info->y, info->z};
  double least[3] = {INFINITY, INFINITY, INFINITY}, most[3] = {-INFINITY, -INFINITY, -INFINITY};
  for (int corner = 0; corner < 27; corner++) {
    int64_t indices[3];
    for (int d = 0, rest = corner; d < 3; d++, rest /= 3) {
      double last = (double)(axes[d].count - 1);
      indices[d] = llround(rest % 3 < 2 ? rest % 3 * last
                                        : fmin(fmax(-axes[d].first / axes[d].step, 0), last));
    }
    double point[3];
    pixel_point(info, indices, point);
    for (int d = 0; d < 3; d++)
      least[d] = fmin(least[d], point[d]), most[d] = fmax(most[d], point[d]);
  }
  double step = fmax(fabs(info->z.step), 1e-6), pixels = INFINITY;
  while (pixels > MOST_BOX_RATIO * (double)max64(info->pixels, 1 << 16)) {
    pixels = 1;
    for (int d = 0; d < 3; d++) {
      info->box[d] = span_axis((ryle_grid_axis){0}, least[d], most[d], step);
      pixels *= (double)info->box[d].count;
    }
    step *= 1.1;
  }
}

/* These catch a length or a time in the wrong unit, which would give an empty image. */
static ryle_status check_pixels(const scan *self, ryle_ultrasound_info *info) {
  double reach = self->config->sound_speed * self->latest, pixels = 1;
  double width = fmax(self->most[0] - self->least[0], self->most[1] - self->least[1]);
  if (width > 100 * reach)
    return FAIL(RYLE_INVALID, "the probe is %g m wide, but sound travels only %g m in the record",
                width, reach);
  const ryle_grid_axis axes[] = {info->x, info->y, info->z};
  for (int d = 0; d < 3; d++) {
    double first = axes[d].first, last = axis_value(axes[d], axes[d].count - 1);
    if (axes[d].count < 1 || !isfinite(first + last))
      return FAIL(RYLE_INVALID, "`%c` needs 1 or more finite values", "xyz"[d]);
    pixels *= (double)axes[d].count;
    if (info->is_sector && d < 2) continue;
    if (fmin(first, last) > self->most[d] + reach || fmax(first, last) < self->least[d] - reach ||
        fabs(last - first) > 100 * reach)
      return FAIL(RYLE_INVALID,
                  "%c runs from %g to %g m, but sound travels only %g m in the record", "xyz"[d],
                  first, last, reach);
  }
  if (pixels > MOST_PIXELS)
    return FAIL(RYLE_INVALID, "the grid has %.3g pixels; it may have 2^30", pixels);
  info->pixels = (int64_t)pixels;
  return RYLE_OK;
}

ryle_status choose_pixels(const scan *self, ryle_ultrasound_info *info) {
  const ryle_ultrasound_config *config = self->config;
  double step = self->wavelength / 2;
  info->is_sector = config->sector.from != 0 || config->sector.to != 0 ||
                    config->sector_y.from != 0 || config->sector_y.to != 0;
  if (info->is_sector && (config->x.count || config->y.count))
    return FAIL(RYLE_INVALID, "a `sector` has angles in place of `x` and `y`");
  if (info->is_sector) {
    TRY(angle_axis(self, 0, &config->sector, &info->x));
    TRY(angle_axis(self, 1, &config->sector_y, &info->y));
    info->radius = config->radius;
    info->apex = self->apex;
  } else {
    info->x = span_axis(config->x, self->least[0], self->most[0], step);
    info->y = span_axis(config->y, self->least[1], self->most[1], step);
  }
  double face = info->is_sector ? 0 : self->most[2];
  info->z =
      span_axis(config->z, face + config->sound_speed * fmax(config->first_sample_time, 0) / 2,
                face + config->sound_speed * self->latest / 2, step);
  TRY(check_pixels(self, info));
  if (info->is_sector) enclose_sector(info);
  return RYLE_OK;
}
