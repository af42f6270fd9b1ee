/* The cleaner's variants, best first. */
#include "cleaner/problem.h"
#include "core/integers.h"

extern const cleaner_variant cleaner_cuda, cleaner_cpu, cleaner_reference;

static const variant_traits *const variants[] = {
    &cleaner_cuda.traits,
    &cleaner_cpu.traits,
    &cleaner_reference.traits,
};

const variant_table cleaner_variants = {"cleaner", variants, COUNT_OF(variants)};
