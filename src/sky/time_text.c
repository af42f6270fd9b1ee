/* Times as text: ISO 8601 and MJD. */
#include "core/arguments.h"
#include "sky/calendar.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

typedef struct {
  int year, month, day, hour, minute, second;
  int zone_minutes; /* ahead of UTC */
  long double fraction;
} clock_reading;

static bool skip_word(const char **cursor, const char *word) {
  if (strncasecmp(*cursor, word, strlen(word)) != 0) return false;
  *cursor += strlen(word);
  return true;
}

static void skip_spaces(const char **cursor) { *cursor += strspn(*cursor, " \t\r\n"); }

static bool read_digits(const char **cursor, int least, int most, int *value) {
  int count = 0;
  for (*value = 0; count < most && isdigit((unsigned char)**cursor); count++)
    *value = 10 * *value + (*(*cursor)++ - '0');
  return count >= least;
}

/* Reads ".25", or nothing, which is 0. */
static long double read_fraction(const char **cursor) {
  if (!skip_word(cursor, ".") && !skip_word(cursor, ",")) return 0;
  long double sum = 0, place = 1;
  while (isdigit((unsigned char)**cursor)) sum += (*(*cursor)++ - '0') * (place /= 10);
  return sum;
}

static bool read_time_of_day(const char **cursor, clock_reading *clock) {
  if (!read_digits(cursor, 1, 2, &clock->hour) || !skip_word(cursor, ":") ||
      !read_digits(cursor, 2, 2, &clock->minute))
    return false;
  if (!skip_word(cursor, ":")) return true;
  if (!read_digits(cursor, 2, 2, &clock->second)) return false;
  clock->fraction = read_fraction(cursor);
  return true;
}

static bool read_zone(const char **cursor, clock_reading *clock) {
  skip_spaces(cursor);
  if (skip_word(cursor, "Z")) return true;
  skip_word(cursor, "UTC");
  int sign = skip_word(cursor, "+") ? 1 : -skip_word(cursor, "-"), hours = 0, minutes = 0;
  if (!sign) return true;
  if (!read_digits(cursor, 2, 2, &hours)) return false;
  if ((skip_word(cursor, ":") || isdigit((unsigned char)**cursor)) &&
      !read_digits(cursor, 2, 2, &minutes))
    return false;
  clock->zone_minutes = sign * (60 * hours + minutes);
  return hours < 24 && minutes < 60;
}

static bool read_iso(const char *cursor, clock_reading *clock) {
  if (!read_digits(&cursor, 4, 4, &clock->year) || !skip_word(&cursor, "-") ||
      !read_digits(&cursor, 1, 2, &clock->month) || !skip_word(&cursor, "-") ||
      !read_digits(&cursor, 1, 2, &clock->day))
    return false;
  if (*cursor && strchr("Tt -_", *cursor) && isdigit((unsigned char)cursor[1])) {
    cursor++;
    if (!read_time_of_day(&cursor, clock)) return false;
  }
  if (!read_zone(&cursor, clock)) return false;
  skip_spaces(&cursor);
  return !*cursor;
}

static ryle_status time_of_reading(const clock_reading *clock, ryle_time *time) {
  int64_t day, length;
  ryle_time start;
  TRY(mjd_of_date(clock->year, clock->month, clock->day, &day));
  int minute = 60 * clock->hour + clock->minute - clock->zone_minutes;
  int days_over = (minute + 1440) / 1440 - 1;
  minute -= 1440 * days_over;
  TRY(utc_day(day + days_over, &start, &length));
  int64_t minute_length = minute == 1439 ? 60 + length - DAY_SECONDS : 60;
  if (clock->hour > 23 || clock->minute > 59 || clock->second >= minute_length)
    return FAIL(RYLE_INVALID, "that day has no time %02d:%02d:%02d", clock->hour, clock->minute,
                clock->second);
  start.seconds += 60 * minute + clock->second;
  *time = ryle_time_add(start, (double)clock->fraction);
  return RYLE_OK;
}

static ryle_status read_time(const char *cursor, ryle_time *time) {
  clock_reading clock = {0};
  skip_spaces(&cursor);
  if (read_iso(cursor, &clock)) return time_of_reading(&clock, time);
  skip_word(&cursor, "MJD");
  skip_spaces(&cursor);
  int day;
  bool has_day = read_digits(&cursor, 5, 6, &day);
  long double fraction = read_fraction(&cursor);
  skip_spaces(&cursor);
  if (!has_day || *cursor) return FAIL(RYLE_INVALID, "write 2026-06-12T11:20:40, or an MJD");
  int64_t length;
  ryle_time start;
  TRY(utc_day(day, &start, &length));
  long double seconds = fraction * length, whole = floorl(seconds);
  start.seconds += (int64_t)whole;
  *time = ryle_time_add(start, (double)(seconds - whole));
  return RYLE_OK;
}

ryle_status ryle_time_parse(const char *text, ryle_time *time) {
  TRY(check_given("text", text));
  TRY(check_given("time", time));
  ryle_status status = read_time(text, time);
  return status ? FAIL(status, "\"%.60s\" is not a UTC time: %s", text, ryle_error()) : status;
}

ryle_status ryle_time_format(ryle_time time, int decimals, char *text) {
  TRY(check_given("text", text));
  TRY(check_range("decimals", decimals, -1, 15));
  int places = decimals < 0 ? 12 : decimals;
  int64_t scale = llround(pow(10, places)), digits = llround(time.fraction * (double)scale), day;
  double seconds;
  TRY(ryle_time_to_mjd((ryle_time){time.seconds + digits / scale, 0}, &day, &seconds));
  digits %= scale;
  for (; decimals < 0 && scale > 1 && digits % 10 == 0; scale /= 10) digits /= 10;

  struct tm date = date_of_mjd(day);
  int minute = (int)fmin(seconds / 60, 1439); /* a leap second is 23:59:60 */
  date.tm_hour = minute / 60;
  date.tm_min = minute % 60;
  date.tm_sec = (int)seconds - 60 * minute;
  size_t length = strftime(text, RYLE_TIME_TEXT_BYTES, "%Y-%m-%dT%H:%M:%S", &date);
  if (scale > 1) text[length++] = '.';
  for (scale /= 10; scale; scale /= 10) text[length++] = (char)('0' + digits / scale % 10);
  text[length] = 0;
  return RYLE_OK;
}
