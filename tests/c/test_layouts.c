/* Layouts, against the addresses that C gives to arrays of the same shape. */
#include "core/integers.h"
#include "support.h"

static const ryle_shape SHAPE = {.receivers = 3, .polarizations = 2, .channels = 5, .times = 20};

typedef struct {
  int64_t receiver, pol, channel, time, part;
} place;

static int64_t offset_of(const ryle_layout *layout, place at) {
  return ryle_layout_offset(layout, RYLE_RECEIVER, at.receiver) +
         ryle_layout_offset(layout, RYLE_POL, at.pol) +
         ryle_layout_offset(layout, RYLE_CHANNEL, at.channel) +
         ryle_layout_offset(layout, RYLE_TIME, at.time) +
         ryle_layout_offset(layout, RYLE_PART, at.part);
}

static ryle_status resolve(const char *text, ryle_type type, ryle_layout *layout, int64_t *bytes) {
  ryle_status status = ryle_layout_parse(text, layout);
  return status ? status : ryle_layout_resolve(layout, type, SHAPE, bytes);
}

/* `element` is where the ci8 value at `at` lies in `array`. */
#define check_layout(text, array, element)                                                         \
  do {                                                                                             \
    ryle_layout layout;                                                                            \
    int64_t bytes = 0;                                                                             \
    assert_ok(resolve(text, RYLE_CI8, &layout, &bytes));                                           \
    assert_int_equal(bytes, sizeof(array));                                                        \
    for (int i = 0; i < 3 * 2 * 5 * 20 * 2; i++) {                                                 \
      place at = {i % 3, i / 3 % 2, i / 6 % 5, i / 30 % 20, i / 600};                              \
      assert_int_equal(offset_of(&layout, at), &(element) - (char *)(array));                      \
    }                                                                                              \
  } while (0)

static void presets_match_arrays(void **state) {
  char blocked[5][2][3][2][16][2], by_time[20][5][3][2][2], by_receiver[3][5][20][2][2];
  check_layout("blocked", blocked,
               blocked[at.channel][at.time / 16][at.receiver][at.pol][at.time % 16][at.part]);
  check_layout("time-major", by_time, by_time[at.time][at.channel][at.receiver][at.pol][at.part]);
  check_layout("receiver-major", by_receiver,
               by_receiver[at.receiver][at.channel][at.time][at.pol][at.part]);
}

static void written_lists_match_arrays(void **state) {
  char planar[2][20][3][2][5], heaps[5][2][5][4][4][2];
  check_layout(" Part, time ,RECEIVER = 3,pol,channel=5", planar,
               planar[at.part][at.time][at.receiver][at.pol][at.channel]);
  check_layout("time,pol,channel,receiver=4,time=4", heaps,
               heaps[at.time / 4][at.pol][at.channel][at.receiver][at.time % 4][at.part]);
}

static void a_block_holds_128_bits_of_each_part(void **state) {
  const ryle_type types[] = {RYLE_I1, RYLE_CI4, RYLE_I10, RYLE_CF16, RYLE_CF32};
  const int64_t series_bytes[] = {16, 32, 2 * 15, 3 * 32, 5 * 32};
  for (int i = 0; i < COUNT_OF(types); i++) {
    ryle_layout layout;
    int64_t bytes = 0;
    assert_ok(resolve("blocked", types[i], &layout, &bytes));
    assert_int_equal(bytes, 30 * series_bytes[i]);
  }
}

static void strides_leave_gaps_but_none_at_the_end(void **state) {
  ryle_layout layout = {2, {{RYLE_RECEIVER, 0, 100}, {RYLE_TIME, 0, 3}}};
  int64_t bytes;
  assert_ok(ryle_layout_resolve(&layout, RYLE_I16, (ryle_shape){4, 1, 1, 10}, &bytes));
  assert_int_equal(offset_of(&layout, (place){.receiver = 3, .time = 9}), 327);
  assert_int_equal(bytes, 2 * 328);

  ryle_layout again = layout;
  assert_ok(ryle_layout_resolve(&again, RYLE_I16, (ryle_shape){4, 1, 1, 10}, NULL));
  assert_memory_equal(again.dimensions, layout.dimensions, sizeof layout.dimensions);
}

static void offsets_have_64_bits(void **state) {
  ryle_layout layout = {0};
  int64_t bytes;
  assert_ok(ryle_layout_resolve(&layout, RYLE_CI8, (ryle_shape){4096, 2, 1024, 65536}, &bytes));
  assert_int_equal(bytes, INT64_C(1) << 40);
  assert_int_equal(offset_of(&layout, (place){4095, 1, 1023, 65535, 1}), bytes - 1);

  ryle_shape absurd = {INT64_C(1) << 40, 2, INT64_C(1) << 40, INT64_C(1) << 40};
  assert_fails(ryle_layout_resolve(&(ryle_layout){0}, RYLE_CI8, absurd, NULL), RYLE_INVALID,
               "2^50");
}

static void faults_are_named(void **state) {
  static const char *const cases[][2] = {
      {"", "is no axis"},
      {"time,antenna", "\"antenna\" is no axis"},
      {"time,,pol", "is no axis"},
      {"time=0", "\"time=0\" must be"},
      {"time=-4", "\"time=-4\" must be"},
      {"time=1.5", "\"time=1.5\" must be"},
      {"time=99999999999999999999", "must be"},
      {"time,channel,pol", "receiver axis a length of 1; it needs 3"},
      {"time=19,channel,receiver,pol", "time axis a length of 19; it needs 20"},
      {"time,channel,receiver,pol,time", "the faster one needs a length"},
      {"time,channel,receiver,pol,part=3", "part axis"},
      {"receiver,pol,channel,time,time=2,time=2,time=2,time=2", "more than 4 times"},
      {"pol,pol,pol,pol,pol,pol,pol,pol,pol,pol,pol,pol,pol", "at most 12"},
  };
  ryle_layout layout;
  for (int i = 0; i < COUNT_OF(cases); i++)
    assert_fails(resolve(cases[i][0], RYLE_CI8, &layout, NULL), RYLE_INVALID, cases[i][1]);
  assert_fails(ryle_layout_resolve(&(ryle_layout){.rank = 13}, RYLE_CI8, SHAPE, NULL), RYLE_INVALID,
               "rank");
  assert_fails(ryle_layout_resolve(&(ryle_layout){1, {{RYLE_TIME, 0, -1}}}, RYLE_CI8, SHAPE, NULL),
               RYLE_INVALID, "stride");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(presets_match_arrays),
      cmocka_unit_test(written_lists_match_arrays),
      cmocka_unit_test(a_block_holds_128_bits_of_each_part),
      cmocka_unit_test(strides_leave_gaps_but_none_at_the_end),
      cmocka_unit_test(offsets_have_64_bits),
      cmocka_unit_test(faults_are_named),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
