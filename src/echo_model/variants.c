/* The echo model's variants, best first. */
#include "core/integers.h"
#include "echo_model/problem.h"

extern const echo_variant echo_model_cuda, echo_model_cpu, echo_model_reference;

static const variant_traits *const variants[] = {
    &echo_model_cuda.traits,
    &echo_model_cpu.traits,
    &echo_model_reference.traits,
};

const variant_table echo_model_variants = {"echo model", variants, COUNT_OF(variants)};
