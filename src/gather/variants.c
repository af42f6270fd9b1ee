/* The gather's variants, best first. */
#include "core/integers.h"
#include "gather/problem.h"

extern const gather_variant gather_cuda, gather_cpu, gather_reference;

static const variant_traits *const variants[] = {
    &gather_cuda.traits,
    &gather_cpu.traits,
    &gather_reference.traits,
};

const variant_table gather_variants = {"gather", variants, COUNT_OF(variants)};
