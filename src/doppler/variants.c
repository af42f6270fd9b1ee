/* The Doppler block's variants, best first. */
#include "core/integers.h"
#include "doppler/problem.h"

extern const doppler_variant doppler_cuda, doppler_avx2, doppler_portable, doppler_reference;

static const variant_traits *const variants[] = {
    &doppler_cuda.traits,
#ifdef __x86_64__
    &doppler_avx2.traits,
#endif
    &doppler_portable.traits,
    &doppler_reference.traits,
};

const variant_table doppler_variants = {"Doppler", variants, COUNT_OF(variants)};
