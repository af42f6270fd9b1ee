/* The beamformer's variants, best first. */
#include "beamformer/problem.h"
#include "core/integers.h"
#include "device/amx.h"

extern const beamformer_variant beamformer_hopper, beamformer_mma_sm80, beamformer_mma_sm75,
    beamformer_cuda_plain;
extern const beamformer_variant beamformer_amx, beamformer_avx512, beamformer_avx2,
    beamformer_cblas, beamformer_portable;
extern const beamformer_variant beamformer_reference;
extern const beamformer_variant beamformer_neon_i8mm, beamformer_neon_dot;

static const variant_traits *const variants[] = {
    &beamformer_hopper.traits,     &beamformer_mma_sm80.traits, &beamformer_mma_sm75.traits,
    &beamformer_cuda_plain.traits,
#ifdef RYLE_HAVE_AMX
    &beamformer_amx.traits,
#endif
#ifdef __x86_64__
    &beamformer_avx512.traits,     &beamformer_avx2.traits,
#endif
#ifdef __aarch64__
    &beamformer_neon_i8mm.traits,  &beamformer_neon_dot.traits,
#endif
    &beamformer_cblas.traits,      &beamformer_portable.traits, &beamformer_reference.traits,
};

const variant_table beamformer_variants = {"beamformer", variants, COUNT_OF(variants)};
