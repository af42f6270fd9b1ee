/* The beamformer's variants, best first. */
#include "beamformer/problem.h"
#include "core/integers.h"

extern const beamformer_variant beamformer_reference;

static const variant_traits *const variants[] = {
    &beamformer_reference.traits,
};

const variant_table beamformer_variants = {"beamformer", variants, COUNT_OF(variants)};
