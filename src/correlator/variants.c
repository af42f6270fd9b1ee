/* The correlator's variants, best first. */
#include "core/integers.h"
#include "correlator/problem.h"

extern const correlator_variant correlator_opencl_mma, correlator_opencl_packed,
    correlator_opencl_plain;
extern const correlator_variant correlator_reference;
extern const correlator_variant correlator_avx512, correlator_avx2, correlator_portable;

static const variant_traits *const variants[] = {
    &correlator_opencl_mma.traits,   &correlator_opencl_packed.traits,
    &correlator_opencl_plain.traits,
#ifdef __x86_64__
    &correlator_avx512.traits,       &correlator_avx2.traits,
#endif
    &correlator_portable.traits,     &correlator_reference.traits,
};

const variant_table correlator_variants = {"correlator", variants, COUNT_OF(variants)};
