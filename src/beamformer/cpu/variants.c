/* The CPU variants: for each instruction set, a kernel for each precision. */
#include "beamformer/cpu/driver.h"
#include "device/amx.h"

static ryle_status create(beamformer_plan *plan, const beam_kernel *for_floats,
                          const beam_kernel *for_int8, const beam_kernel *for_bits,
                          const beam_loops *loops) {
  ryle_type precision = plan->problem.precision;
  return cpu_beamformer_create(plan,
                               precision == RYLE_CI8   ? for_int8
                               : precision == RYLE_CI1 ? for_bits
                                                       : for_floats,
                               loops);
}

#define CPU_VARIANT(create_function, ...)                                                          \
  {                                                                                                \
    .traits = {.kind = RYLE_CPU, __VA_ARGS__}, .create = (create_function),                        \
    .destroy = cpu_beamformer_destroy, .set_weights = cpu_beamformer_set_weights,                  \
    .run = cpu_beamformer_run                                                                      \
  }

static ryle_status create_portable(beamformer_plan *plan) {
  return create(plan, &beam_float_portable, &beam_int8_portable, &beam_bits_portable,
                &beam_loops_portable);
}

static ryle_status create_cblas(beamformer_plan *plan) {
  return cpu_beamformer_create(plan, &beam_float_cblas, &beam_loops_portable);
}

static const char *cblas_declines(const ryle_device *device, const void *problem) {
  return has_exact_sums(problem) ? "a floating-point precision" : NULL;
}

const beamformer_variant beamformer_portable = CPU_VARIANT(create_portable, .name = "portable");
const beamformer_variant beamformer_cblas =
    CPU_VARIANT(create_cblas, .name = "cblas", .lacks = lacks_cblas, .declines = cblas_declines);

#ifdef __x86_64__
static ryle_status create_avx2(beamformer_plan *plan) {
  return create(plan, &beam_float_avx2, &beam_int8_avx2, &beam_bits_avx2, &beam_loops_avx2);
}

static ryle_status create_avx512(beamformer_plan *plan) {
  bool counts_bits = __builtin_cpu_supports("avx512vpopcntdq"); /* Cascade Lake does not */
  return create(plan, &beam_float_avx512, &beam_int8_avx512,
                counts_bits ? &beam_bits_avx512 : &beam_bits_avx2, &beam_loops_avx2);
}

const beamformer_variant beamformer_avx2 =
    CPU_VARIANT(create_avx2, .name = "avx2", .lacks = lacks_avx2);
const beamformer_variant beamformer_avx512 =
    CPU_VARIANT(create_avx512, .name = "avx512-vnni", .lacks = lacks_avx512);
#endif

#ifdef RYLE_HAVE_AMX
static ryle_status create_amx(beamformer_plan *plan) {
  bool bytes = plan->problem.precision == RYLE_CI8;
  return cpu_beamformer_create(plan, bytes ? &beam_int8_amx : &beam_bf16_amx, &beam_loops_avx2);
}

static const char *amx_declines(const ryle_device *device, const void *given) {
  const beamformer_problem *problem = given;
  bool suits = problem->precision == RYLE_CI8 || problem->precision == RYLE_CBF16;
  return suits ? request_amx() : "a precision of ci8 or cbf16";
}

const beamformer_variant beamformer_amx =
    CPU_VARIANT(create_amx, .name = "amx", .lacks = lacks_amx, .declines = amx_declines);
#endif

#ifdef __aarch64__
static ryle_status create_neon_dot(beamformer_plan *plan) {
  return cpu_beamformer_create(plan, &beam_int8_neon_dot, &beam_loops_portable);
}

static ryle_status create_neon_i8mm(beamformer_plan *plan) {
  return cpu_beamformer_create(plan, &beam_int8_neon_i8mm, &beam_loops_portable);
}

static const char *neon_declines(const ryle_device *device, const void *given) {
  const beamformer_problem *problem = given;
  return problem->precision == RYLE_CI8 ? NULL : "a precision of ci8";
}

const beamformer_variant beamformer_neon_dot = CPU_VARIANT(
    create_neon_dot, .name = "neon-dot", .lacks = lacks_neon_dot, .declines = neon_declines);
const beamformer_variant beamformer_neon_i8mm = CPU_VARIANT(
    create_neon_i8mm, .name = "neon-i8mm", .lacks = lacks_neon_i8mm, .declines = neon_declines);
#endif
