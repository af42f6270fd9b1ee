/* A beamformer problem, read from its settings, and how far its results may be off. */
#ifndef RYLE_CHECKS_CASES_BEAMFORMING_H
#define RYLE_CHECKS_CASES_BEAMFORMING_H

#include "cases/settings.h"

#include <ryle/beamformer.h>

/* The samples, the weights, whose times are the beams, or the voltages, whose receivers are. */
typedef struct {
  ryle_format format;
  ryle_shape shape;
  ryle_layout layout; /* resolved */
  ryle_type rounding; /* of an operand */
} beam_array;

typedef enum { REPORT_OPERATIONS, REPORT_FRAMES, REPORT_BYTES } beam_report;

/* The config has its defaults filled in, but for its scale. It points at the layouts: do not copy
 * the struct. */
typedef struct {
  ryle_beamformer_config config;
  beam_array samples, weights, voltages;
  int64_t parameters, sums;
  beam_report report; /* what a benchmark gives a rate of, besides operations */
} beamforming;

ryle_status read_beamforming(const char *settings, beamforming *problem);

/* Unless the settings gave a scale, sets one that puts the limit of ci8 or cf16 voltages at three
 * times their rms. The operands' parts are uniform within these amplitudes. */
void choose_scale(beamforming *problem, double sample_amplitude, double weight_amplitude);

/* Where the real and the imaginary part of an element lie, in values. The second is -1 for real
 * samples. A polarisation that the array lacks is its first. */
void locate_element(const beam_array *array, int64_t channel, int64_t pol, int64_t time,
                    int64_t receiver, int64_t offsets[2]);

/* Rounds values of an operand as the beamformer does. */
void round_operand(const beam_array *array, float *values, int64_t count);

/* Real value `index` of voltages or Stokes parameters. */
double output_value(ryle_type type, const void *output, int64_t index);

/* The relative error allowed in a sum of floats. Tensor cores truncate, so it grows with `terms`.
 */
double float_sum_tolerance(int64_t terms);

/* How far a part of a scaled voltage may be off before it is rounded to the output's type.
 * `magnitude` is the sum of |weight| |sample|. */
double voltage_error(const beamforming *problem, double magnitude);

/* The magnitude above which a part counts as clipped. */
double clip_level(ryle_type output_type);

/* Whether `got` is the rounded and saturated form of a value within `error` of `expected`. */
bool is_right_voltage(const beamforming *problem, double got, double expected, double error);

/* How far a Stokes parameter may be off, given Stokes I and the sum of the squares of its
 * voltages' errors. */
double stokes_error(const beamforming *problem, double power, double squared_errors);

#endif
