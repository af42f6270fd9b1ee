/* The stages that several jobs start with. */
#include "core/arguments.h"
#include "pipeline/stages/stages.h"

ryle_status add_front(product_draft *product, const ryle_channelizer_config *channelizer,
                      const char *filter_variant, flag_config kurtosis) {
  filter_config filter = {.variant = filter_variant};
  if (channelizer) TRY(take_struct("channelizer", channelizer, &filter.bank, sizeof filter.bank));
  TRY(add_stage(product, &filter_stage, &filter));
  return kurtosis.times ? add_stage(product, &flag_stage, &kurtosis) : RYLE_OK;
}

ryle_status add_dedispersion(product_draft *product, const ryle_dedispersion_config *config,
                             bool align, ryle_dedispersion_config *ours) {
  TRY(take_struct("dedispersion", config, ours, sizeof *ours));
  if (product->end->info.content == RYLE_POWER_DATA) return RYLE_OK;
  TRY(add_front(product, ours->channelizer, ours->filter_variant,
                (flag_config){ours->kurtosis_times, ours->kurtosis_sigma}));
  beamform_config beams = {.beams = ours->beams,
                           .gains = ours->gains,
                           .taper = ours->taper,
                           .variant = ours->beamformer_variant,
                           .updates = updates_of(product)};
  if (ours->beams) TRY(add_stage(product, &beamform_stage, &beams));
  return add_stage(product, &dedisperse_stage, &(dedisperse_config){*ours, align});
}
