/* The definition of the weights. It shares no code with the variants that are checked against it.
 */
#include "steering/problem.h"

#include <complex.h>

/* Seconds by which a receiver gets a beam's signal early, beyond what the phase centre removed. */
static double lead(const steering_call *call, int64_t beam, int64_t receiver) {
  double seconds = 0;
  for (int axis = 0; axis < 3; axis++) {
    double towards = -call->centre[axis];
    for (int i = 0; i < 3; i++) towards += call->turn[axis][i] * call->directions[3 * beam + i];
    seconds += call->positions[axis * call->receivers + receiver] * towards;
  }
  return seconds;
}

static void steer_input(const steering_call *call, int64_t channel, int64_t receiver, int64_t pol) {
  int64_t pols = call->polarizations, row = channel * pols + pol;
  int64_t flag_row = (channel / call->flag_channels * call->receivers + receiver) * pols + pol;
  double complex factor = ((const float complex *)call->factors)[row * call->receivers + receiver];
  for (int64_t i = 0; call->flags && i < call->used_flag_blocks; i++)
    if (call->flags[flag_row * call->flag_blocks + i]) factor = 0;
  if (call->incoherent_weights)
    call->incoherent_weights[(channel * call->receivers + receiver) * pols + pol] =
        (float)cabs(factor);
  for (int64_t beam = 0; beam < call->beams; beam++) {
    double turns = call->frequencies[channel] * lead(call, beam, receiver);
    ((float complex *)call->weights)[(row * call->beams + beam) * call->receivers + receiver] =
        (float complex)(factor * cexp(-2 * M_PI * I * turns));
  }
}

static ryle_status run(const void *state, ryle_stream stream, const steering_call *call) {
  for (int64_t channel = 0; channel < call->channels; channel++)
    for (int64_t receiver = 0; receiver < call->receivers; receiver++)
      for (int64_t pol = 0; pol < call->polarizations; pol++)
        steer_input(call, channel, receiver, pol);
  return RYLE_OK;
}

const steering_variant steering_reference = {
    .traits = {.name = "reference", .kind = RYLE_CPU, .only_by_name = true},
    .run = run,
};
