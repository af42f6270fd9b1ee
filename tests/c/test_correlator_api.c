/* The correlator's contract: known answers, limits, misuse, the choice of variant, and threads. */
#include "core/error.h"
#include "core/integers.h"
#include "support.h"

#include <pthread.h>

#define CONFIG(...)                                                                                \
  (&(ryle_correlator_config){.size = sizeof(ryle_correlator_config), .type = RYLE_CI8, __VA_ARGS__})

typedef struct {
  ryle_correlator *correlator;
  ryle_correlator_info info;
  ryle_stream stream;
  ryle_correlator_args args;
} job;

static ryle_status start_job(ryle_device *device, const ryle_correlator_config *config, job *made) {
  *made = (job){.info.size = sizeof made->info, .args.size = sizeof made->args};
  TRY(ryle_correlator_create(device, config, &made->correlator));
  TRY(ryle_correlator_describe(made->correlator, &made->info));
  TRY(ryle_stream_create(device, &made->stream));
  TRY(ryle_alloc(device, made->info.sample_bytes, (void **)&made->args.samples));
  return ryle_alloc(device, made->info.visibility_bytes, &made->args.visibilities);
}

static ryle_status run_job(ryle_device *device, const job *work, void *sums) {
  TRY(ryle_correlator_run(work->correlator, work->stream, &work->args));
  TRY(ryle_download(device, work->stream, sums, work->args.visibilities,
                    work->info.visibility_bytes));
  return ryle_stream_finish(device, work->stream);
}

static ryle_status fill_samples(ryle_device *device, const job *work, int8_t value) {
  return ryle_fill(device, work->stream, (void *)work->args.samples, (uint8_t)value,
                   work->info.sample_bytes);
}

static void end_job(ryle_device *device, const job *work) {
  ryle_free(device, (void *)work->args.samples);
  ryle_free(device, work->args.visibilities);
  ryle_stream_destroy(device, work->stream);
  ryle_correlator_destroy(work->correlator);
}

static void check_refused(ryle_device *device, const ryle_correlator_config *config,
                          const char *words) {
  ryle_correlator *correlator = (ryle_correlator *)device;
  assert_fails(ryle_correlator_create(device, config, &correlator), RYLE_INVALID, words);
  assert_null(correlator);
}

/* One time of two receivers: x0 = (1 + 2i, 3), and x1 = (i, 2 - i). */
static void check_products(ryle_device *device, ryle_products products,
                           ryle_conjugation conjugation, const int32_t *expected, size_t bytes) {
  static const int8_t samples[4][16][2] = {{{1, 2}}, {{3, 0}}, {{0, 1}}, {{2, -1}}};
  job work;
  int32_t sums[32];
  assert_ok(start_job(device,
                      CONFIG(.receivers = 2, .polarizations = 2, .times = 1, .products = products,
                             .conjugation = conjugation),
                      &work));
  assert_int_equal(work.info.sample_bytes, sizeof samples);
  assert_int_equal(work.info.visibility_bytes, bytes);
  assert_ok(ryle_upload(device, work.stream, (void *)work.args.samples, samples, sizeof samples));
  assert_ok(run_job(device, &work, sums));
  assert_memory_equal(sums, expected, bytes);
  end_job(device, &work);
}

static void products_lie_as_the_header_says(void **state) {
  const int32_t hi[3][8] = {
      {5, 0, 3, 6, 3, -6, 9, 0}, {2, -1, 0, 5, 0, -3, 6, 3}, {1, 0, -1, 2, -1, -2, 5, 0}};
  const int32_t lo[3][8] = {
      {5, 0, 3, 6, 3, -6, 9, 0}, {2, 1, 0, 3, 0, -5, 6, -3}, {1, 0, -1, 2, -1, -2, 5, 0}};
  const int32_t parallel[3][4] = {{5, 0, 9, 0}, {2, -1, 6, 3}, {1, 0, 5, 0}};
  const int32_t matrix[4][8] = {{5, 0, 3, 6, 2, -1, 0, 5},
                                {3, -6, 9, 0, 0, -3, 6, 3},
                                {2, 1, 0, 3, 1, 0, -1, 2},
                                {0, -5, 6, -3, -1, -2, 5, 0}};
  check_products(*state, RYLE_TRIANGLE, RYLE_CONJUGATE_HI, *hi, sizeof hi);
  check_products(*state, RYLE_TRIANGLE, RYLE_CONJUGATE_LO, *lo, sizeof lo);
  check_products(*state, RYLE_PARALLEL, RYLE_CONJUGATE_HI, *parallel, sizeof parallel);
  check_products(*state, RYLE_MATRIX, RYLE_CONJUGATE_HI, *matrix, sizeof matrix);
}

static bool overflowed(const job *work) {
  ryle_correlator_counters counters = {.size = sizeof counters};
  assert_ok(ryle_correlator_read_counters(work->correlator, work->stream, &counters));
  return counters.overflowed;
}

/* Each time adds |-128 - 128i|^2 = 2^15. */
static void sums_never_wrap_in_silence(void **state) {
  check_refused(*state, CONFIG(.receivers = 1, .times = 65536), "safe only up to 65535");
  job work;
  int32_t narrow[2];
  assert_ok(start_job(*state, CONFIG(.receivers = 1, .times = 65535), &work));
  assert_ok(fill_samples(*state, &work, -128));
  assert_ok(run_job(*state, &work, narrow));
  assert_int_equal(narrow[0], INT32_MAX - 32767);
  assert_false(overflowed(&work));
  work.args.add = true;
  work.args.times = 1;
  assert_ok(run_job(*state, &work, narrow));
  assert_true(overflowed(&work));
  assert_false(overflowed(&work));
  end_job(*state, &work);

  int64_t wide[2];
  assert_ok(
      start_job(*state, CONFIG(.receivers = 1, .times = 1 << 18, .sum_type = RYLE_CI64), &work));
  assert_ok(fill_samples(*state, &work, -128));
  assert_ok(run_job(*state, &work, wide));
  assert_int_equal(wide[0], INT64_C(1) << 33);
  end_job(*state, &work);
}

static void a_bad_config_names_its_field(void **state) {
  check_refused(*state, NULL, "config is NULL");
  check_refused(*state, CONFIG(.times = 1), "receivers is 0; it must be from 1 to 16384");
  check_refused(*state, CONFIG(.receivers = 16385, .times = 1), "receivers is 16385");
  check_refused(*state, CONFIG(.receivers = 1), "times is 0");
  check_refused(*state, CONFIG(.receivers = 1, .times = INT64_MAX), "times is");
#define SMALL(...) CONFIG(.receivers = 2, .times = 16, __VA_ARGS__)
  check_refused(*state, SMALL(.polarizations = 4), "polarizations is 4");
  check_refused(*state, SMALL(.channels = -1), "channels is -1");
  check_refused(*state, SMALL(.products = 3), "products is 3");
  check_refused(*state, SMALL(.conjugation = 2), "conjugation is 2");
  check_refused(*state, SMALL(.flag_times = -1), "flag_times is -1");
  check_refused(*state, SMALL(.sum_type = RYLE_F32), "sum_type is f32");
  check_refused(*state, SMALL(.sum_type = RYLE_CI64, .encoding = RYLE_HALF_OFFSET), "not whole");
  check_refused(*state, SMALL(.layout = &(ryle_layout){1, {{.axis = RYLE_TIME}}}), "receiver axis");
  check_refused(*state, SMALL(.variant = "fastest"), "reference");
  check_refused(*state, CONFIG(.receivers = 16384, .channels = 1 << 24, .times = 1 << 30), "2^50");
}

static void bad_arguments_name_their_field(void **state) {
  job work;
  assert_ok(start_job(*state, CONFIG(.receivers = 2, .times = 16), &work));
  const char *in = work.args.samples;
  char *out = work.args.visibilities;
  const struct {
    ryle_correlator_args args;
    const char *words;
  } cases[] = {
      {{.visibilities = out}, "samples is NULL"},
      {{.samples = in}, "visibilities is NULL"},
      {{.samples = in + 8, .visibilities = out}, "aligned to 16 bytes"},
      {{.samples = in, .visibilities = out + 8}, "aligned to 16 bytes"},
      {{.samples = in, .visibilities = out, .first_time = 16}, "first_time is 16"},
      {{.samples = in, .visibilities = out, .first_time = 1, .times = 16}, "times is 16"},
      {{.samples = in, .visibilities = out, .flags = (const uint8_t *)in}, "flag_times is 0"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    ryle_correlator_args args = cases[i].args;
    args.size = sizeof args;
    assert_fails(ryle_correlator_run(work.correlator, NULL, &args), RYLE_INVALID, cases[i].words);
  }
  end_job(*state, &work);
}

static void the_first_variant_that_accepts_is_chosen(void **state) {
  const char *best = NULL;
  ryle_variant_info variant = {.size = sizeof variant};
  job work;
  for (int i = 0; ryle_correlator_variant(*state, i, &variant); i++) {
    ryle_status status =
        start_job(*state, CONFIG(.receivers = 40, .times = 64, .variant = variant.name), &work);
    if (status || variant.lacks) {
      assert_int_equal(status, RYLE_UNSUPPORTED);
      assert_non_null(strstr(ryle_error(), variant.lacks ? variant.lacks : variant.name));
    } else {
      assert_string_equal(work.info.variant, variant.name);
      if (!best && strcmp(variant.name, "reference") != 0) best = variant.name;
    }
    end_job(*state, &work);
  }
  assert_ok(start_job(*state, CONFIG(.receivers = 40, .times = 64), &work));
  assert_string_equal(work.info.variant, best);
  assert_true(work.info.operations == 8.0 * 64 * (40 * 41) / 2);
  end_job(*state, &work);
}

typedef struct {
  ryle_device *device;
  int8_t level;
  int right_sums;
} worker;

enum { RECEIVERS = 20, BASELINES = 210, TIMES = 256, ROUNDS = 20 };

static void *correlate_a_level(void *argument) {
  worker *self = argument;
  job work;
  int32_t sums[BASELINES][2];
  if (!start_job(self->device, CONFIG(.receivers = RECEIVERS, .times = TIMES), &work) &&
      !fill_samples(self->device, &work, self->level))
    for (int round = 0; round < ROUNDS && !run_job(self->device, &work, sums); round++)
      for (int b = 0; b < BASELINES; b++)
        self->right_sums += sums[b][0] == 2 * TIMES * self->level * self->level && !sums[b][1];
  end_job(self->device, &work);
  return NULL;
}

static void threads_share_a_device(void **state) {
  pthread_t threads[4];
  worker workers[4];
  for (int i = 0; i < 4; i++) {
    workers[i] = (worker){.device = *state, .level = (int8_t)(i + 1)};
    assert_int_equal(pthread_create(&threads[i], NULL, correlate_a_level, &workers[i]), 0);
  }
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < 4; i++) assert_int_equal(workers[i].right_sums, ROUNDS * BASELINES);
}

/* It has enough tiles for Hopper's counter, which only one of the calls under way may use. */
static void calls_without_scratch_overlap(void **state) {
  enum { STREAMS = 3, CALLS = 12 };
  const ryle_correlator_config *config =
      CONFIG(.receivers = 130, .polarizations = 2, .channels = 99, .times = TIMES);
  job jobs[STREAMS];
  for (int i = 0; i < STREAMS; i++) {
    assert_ok(start_job(*state, config, &jobs[i]));
    assert_ok(fill_samples(*state, &jobs[i], (int8_t)(i + 1)));
  }
  int64_t bytes = jobs[0].info.visibility_bytes;
  bool shared = !jobs[0].info.scratch_bytes;
  for (int call = 0; call < CALLS - 1; call++)
    for (int i = 0; i < STREAMS; i++) {
      assert_ok(
          ryle_correlator_run(jobs[shared ? 0 : i].correlator, jobs[i].stream, &jobs[i].args));
      jobs[i].args.add = true;
    }
  int32_t *sums = test_malloc((size_t)bytes);
  for (int i = 0; i < STREAMS; i++) {
    assert_ok(run_job(*state, &jobs[i], sums));
    for (int64_t n = 0; n < bytes / 4; n++)
      require(sums[n] == (n % 2 ? 0 : 2 * (i + 1) * (i + 1) * TIMES * CALLS),
              "value %lld of stream %d is %d", (long long)n, i, sums[n]);
  }
  test_free(sums);
  for (int i = 0; i < STREAMS; i++) end_job(*state, &jobs[i]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(products_lie_as_the_header_says),
      cmocka_unit_test(sums_never_wrap_in_silence),
      cmocka_unit_test(a_bad_config_names_its_field),
      cmocka_unit_test(bad_arguments_name_their_field),
      cmocka_unit_test(the_first_variant_that_accepts_is_chosen),
      cmocka_unit_test(threads_share_a_device),
      cmocka_unit_test(calls_without_scratch_overlap),
  };
  return run_on_each_device(tests);
}
