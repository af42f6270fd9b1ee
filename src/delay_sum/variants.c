/* Delay-and-sum's variants, best first. */
#include "core/integers.h"
#include "delay_sum/problem.h"

extern const delay_sum_variant delay_sum_mma, delay_sum_cuda, delay_sum_avx512, delay_sum_avx2,
    delay_sum_portable, delay_sum_reference;

static const variant_traits *const variants[] = {
    &delay_sum_mma.traits,      &delay_sum_cuda.traits,
#ifdef __x86_64__
    &delay_sum_avx512.traits,   &delay_sum_avx2.traits,
#endif
    &delay_sum_portable.traits, &delay_sum_reference.traits,
};

const variant_table delay_sum_variants = {"delay-and-sum", variants, COUNT_OF(variants)};
