/* The filter's variants, best first. */
#include "core/integers.h"
#include "filter/problem.h"

extern const filter_variant filter_reference;

static const variant_traits *const variants[] = {
    &filter_reference.traits,
};

const variant_table filter_variants = {"filter", variants, COUNT_OF(variants)};
