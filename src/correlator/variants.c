/* The correlator's variants, best first. */
#include "core/integers.h"
#include "correlator/problem.h"
#include "device/amx.h"

extern const correlator_variant correlator_hopper, correlator_mma_sm80_int4, correlator_mma_sm80,
    correlator_mma_sm75_int4, correlator_mma_sm75, correlator_mma_sm70, correlator_cuda_plain;
extern const correlator_variant correlator_opencl_mma, correlator_opencl_packed,
    correlator_opencl_plain;
extern const correlator_variant correlator_reference;
extern const correlator_variant correlator_amx, correlator_avx512, correlator_avx2,
    correlator_portable;
extern const correlator_variant correlator_neon_i8mm, correlator_neon_dot;

static const variant_traits *const variants[] = {
    &correlator_hopper.traits,        &correlator_mma_sm80_int4.traits,
    &correlator_mma_sm80.traits,      &correlator_mma_sm75_int4.traits,
    &correlator_mma_sm75.traits,      &correlator_mma_sm70.traits,
    &correlator_cuda_plain.traits,    &correlator_opencl_mma.traits,
    &correlator_opencl_packed.traits, &correlator_opencl_plain.traits,
#ifdef RYLE_HAVE_AMX
    &correlator_amx.traits,
#endif
#ifdef __x86_64__
    &correlator_avx512.traits,        &correlator_avx2.traits,
#endif
#ifdef __aarch64__
    &correlator_neon_i8mm.traits,     &correlator_neon_dot.traits,
#endif
    &correlator_portable.traits,      &correlator_reference.traits,
};

const variant_table correlator_variants = {"correlator", variants, COUNT_OF(variants)};
