/* The variants of steering, best first. */
#include "core/integers.h"
#include "steering/problem.h"

extern const steering_variant steering_cuda, steering_cpu, steering_reference;

static const variant_traits *const variants[] = {&steering_cuda.traits, &steering_cpu.traits,
                                                 &steering_reference.traits};

const variant_table steering_variants = {"steering", variants, COUNT_OF(variants)};
