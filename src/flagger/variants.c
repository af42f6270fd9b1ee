/* The flagger's variants, best first. */
#include "core/integers.h"
#include "flagger/problem.h"

extern const flagger_variant flagger_cuda, flagger_cpu, flagger_reference;

static const variant_traits *const variants[] = {
    &flagger_cuda.traits,
    &flagger_cpu.traits,
    &flagger_reference.traits,
};

const variant_table flagger_variants = {"flagger", variants, COUNT_OF(variants)};
