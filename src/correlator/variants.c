/* The correlator's variants, best first. */
#include "core/integers.h"
#include "correlator/problem.h"

extern const correlator_variant correlator_opencl_mma, correlator_opencl_packed,
    correlator_opencl_plain;
extern const correlator_variant correlator_reference;

static const variant_traits *const variants[] = {
    &correlator_opencl_mma.traits,
    &correlator_opencl_packed.traits,
    &correlator_opencl_plain.traits,
    &correlator_reference.traits,
};

const variant_table correlator_variants = {"correlator", variants, COUNT_OF(variants)};
