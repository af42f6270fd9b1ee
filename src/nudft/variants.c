/* The transform's variants, best first. */
#include "core/integers.h"
#include "nudft/problem.h"

extern const nudft_variant nudft_mma, nudft_cuda, nudft_avx512, nudft_avx2, nudft_portable,
    nudft_reference;

static const variant_traits *const variants[] = {
    &nudft_mma.traits,      &nudft_cuda.traits,
#ifdef __x86_64__
    &nudft_avx512.traits,   &nudft_avx2.traits,
#endif
    &nudft_portable.traits, &nudft_reference.traits,
};

const variant_table nudft_variants = {"nudft", variants, COUNT_OF(variants)};
