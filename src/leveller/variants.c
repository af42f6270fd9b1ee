/* The leveller's variants, best first. */
#include "core/integers.h"
#include "leveller/problem.h"

extern const leveller_variant leveller_cuda, leveller_cpu, leveller_reference;

static const variant_traits *const variants[] = {
    &leveller_cuda.traits,
    &leveller_cpu.traits,
    &leveller_reference.traits,
};

const variant_table leveller_variants = {"leveller", variants, COUNT_OF(variants)};
