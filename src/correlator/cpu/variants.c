/* The CPU variants: for each instruction set, a kernel for each class of samples. */
#include "correlator/cpu/driver.h"
#include "device/cpu.h"

static ryle_status create(correlator_plan *plan, const cpu_kernel *for_small_integers,
                          const cpu_kernel *for_large_integers, const cpu_kernel *for_the_rest) {
  const sample_format *format = &plan->problem.samples.format;
  if (!format->integer) return cpu_correlator_create(plan, for_the_rest);
  return cpu_correlator_create(plan, format->bits <= 8 ? for_small_integers : for_large_integers);
}

static ryle_status create_portable(correlator_plan *plan) {
  return create(plan, &float_portable_kernel, &double_portable_kernel, &float_portable_kernel);
}

const correlator_variant correlator_portable = {
    .traits = {.name = "portable", .kind = RYLE_CPU},
    .create = create_portable,
    .destroy = cpu_correlator_destroy,
    .run = cpu_correlator_run,
};

#ifdef __x86_64__
static ryle_status create_avx2(correlator_plan *plan) {
  return create(plan, &int8_avx2_kernel, &double_avx2_kernel, &float_avx2_kernel);
}

static ryle_status create_avx512(correlator_plan *plan) {
  return create(plan, &int8_avx512_kernel, &double_avx2_kernel, &float_avx512_kernel);
}

const correlator_variant correlator_avx2 = {
    .traits = {.name = "avx2", .kind = RYLE_CPU, .lacks = lacks_avx2},
    .create = create_avx2,
    .destroy = cpu_correlator_destroy,
    .run = cpu_correlator_run,
};

const correlator_variant correlator_avx512 = {
    .traits = {.name = "avx512-vnni", .kind = RYLE_CPU, .lacks = lacks_avx512},
    .create = create_avx512,
    .destroy = cpu_correlator_destroy,
    .run = cpu_correlator_run,
};
#endif
