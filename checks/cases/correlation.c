#include "cases/correlation.h"

#include "cases/samples.h"
#include "cases/settings.h"
#include "core/arguments.h"
#include "core/integers.h"

static ryle_status read_config(const char *text, correlation *problem, int64_t *padding) {
  static const char *const products[] = {"triangle", "matrix", "parallel", NULL};
  static const char *const conjugations[] = {"hi", "lo", NULL};
  ryle_correlator_config *config = &problem->config;
  const setting settings[] = {
      {"type", SETTING_TYPE, &config->type, NULL},
      {"encoding", SETTING_ENCODING, &config->encoding, NULL},
      {"order", SETTING_ORDER, &config->order, NULL},
      {"receivers", SETTING_COUNT, &config->receivers, NULL},
      {"pols", SETTING_COUNT, &config->polarizations, NULL},
      {"channels", SETTING_COUNT, &config->channels, NULL},
      {"times", SETTING_COUNT, &config->times, NULL},
      {"layout", SETTING_LAYOUT, &problem->layout, NULL},
      {"pad", SETTING_COUNT, padding, NULL},
      {"sum", SETTING_TYPE, &config->sum_type, NULL},
      {"products", SETTING_CHOICE, &config->products, products},
      {"conjugate", SETTING_CHOICE, &config->conjugation, conjugations},
      {"flag-times", SETTING_COUNT, &config->flag_times, NULL},
      {"flag-channels", SETTING_COUNT, &config->flag_channels, NULL},
      {"flagged", SETTING_REAL, &problem->flagged, NULL},
      {"variant", SETTING_NAME, problem->variant, NULL},
  };
  return read_settings(text, settings, COUNT_OF(settings));
}

ryle_status read_correlation(const char *settings, correlation *problem) {
  *problem = (correlation){.config = {.size = sizeof problem->config,
                                      .type = RYLE_CI8,
                                      .polarizations = 2,
                                      .channels = 1,
                                      .layout = &problem->layout}};
  ryle_correlator_config *config = &problem->config;
  int64_t padding = 0;
  TRY(read_config(settings, problem, &padding));
  TRY(check_range("receivers", config->receivers, 1, RYLE_MAX_RECEIVERS));
  TRY(check_range("pols", config->polarizations, 1, 2));
  if (!(problem->flagged >= 0 && problem->flagged <= 1))
    return FAIL(RYLE_INVALID, "flagged is %g; it must be a share from 0 to 1", problem->flagged);
  if (problem->flagged && !config->flag_times)
    return FAIL(RYLE_INVALID, "flagged needs flag-times");
  config->flag_channels = max64(config->flag_channels, 1);
  problem->format = (ryle_format){config->type, config->encoding, config->order};
  TRY(ryle_format_resolve(&problem->format));
  problem->inputs = config->receivers * config->polarizations;
  problem->visibilities = visibility_index(problem, problem->inputs - 1, problem->inputs - 1) + 1;
  ryle_shape shape = {config->receivers, config->polarizations, config->channels, config->times};
  return resolve_padded(&problem->layout, config->type, shape, padding);
}

void locate_series(const correlation *problem, int64_t channel, int64_t input, int64_t offsets[2]) {
  const ryle_layout *layout = &problem->layout;
  int64_t pols = problem->config.polarizations;
  int64_t first = ryle_layout_offset(layout, RYLE_CHANNEL, channel) +
                  ryle_layout_offset(layout, RYLE_RECEIVER, input / pols) +
                  ryle_layout_offset(layout, RYLE_POL, input % pols);
  bool is_complex = problem->format.type & RYLE_COMPLEX;
  bool swapped = is_complex && problem->format.order & RYLE_IMAG_FIRST;
  offsets[swapped] = first;
  offsets[!swapped] = is_complex ? first + ryle_layout_offset(layout, RYLE_PART, 1) : -1;
}

int64_t visibility_index(const correlation *problem, int64_t i, int64_t j) {
  const ryle_correlator_config *config = &problem->config;
  bool swapped = config->conjugation == RYLE_CONJUGATE_LO;
  if (config->products == RYLE_MATRIX)
    return swapped ? j * problem->inputs + i : i * problem->inputs + j;
  int64_t pols = config->polarizations;
  int64_t lo = (swapped ? j : i) / pols, hi = (swapped ? i : j) / pols;
  if (lo > hi) return -1;
  int64_t first = (hi * (hi + 1) / 2 + lo) * pols + i % pols;
  if (config->products == RYLE_TRIANGLE) return first * pols + j % pols;
  return i % pols == j % pols ? first : -1;
}

double sum_value(ryle_type sum_type, const void *sums, int64_t index) {
  switch (sum_type) {
  case RYLE_CI32: return ((const int32_t *)sums)[index];
  case RYLE_CI64: return (double)((const int64_t *)sums)[index];
  case RYLE_CF32: return ((const float *)sums)[index];
  default: return ((const double *)sums)[index];
  }
}

double sum_tolerance(const correlation *problem, ryle_type sum_type) {
  return ryle_format_is_integer(problem->format) && sum_type != RYLE_CF32 ? 0 : 1e-4;
}
