/* The filter's variants, best first. */
#include "core/integers.h"
#include "filter/problem.h"

extern const filter_variant filter_cuda_unfiltered, filter_fused_tensor, filter_fused, filter_cufft;
extern const filter_variant filter_avx512, filter_avx2, filter_portable, filter_reference;

static const variant_traits *const variants[] = {
    &filter_cuda_unfiltered.traits, &filter_fused_tensor.traits,
    &filter_fused.traits,           &filter_cufft.traits,
#ifdef __x86_64__
    &filter_avx512.traits,          &filter_avx2.traits,
#endif
    &filter_portable.traits,        &filter_reference.traits,
};

const variant_table filter_variants = {"filter", variants, COUNT_OF(variants)};
