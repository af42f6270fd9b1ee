/* The correlator's variants, best first. */
#include "core/integers.h"
#include "correlator/problem.h"

extern const correlator_variant correlator_reference;

static const variant_traits *const variants[] = {
    &correlator_reference.traits,
};

const variant_table correlator_variants = {"correlator", variants, COUNT_OF(variants)};
