/* Sites and directions as people type them. */
#include "core/arguments.h"
#include "sky/decimal.h"

#include <ctype.h>
#include <ryle/sky.h>

static const double DEGREE = M_PI / 180;

typedef struct {
  double value;     /* in its first field's unit */
  bool sexagesimal; /* it has minutes */
  char unit;        /* 'h' or 'd' if the first field is marked so, else 0 */
} angle;

static void skip_spaces(const char **cursor) { *cursor += strspn(*cursor, " \t"); }

/* Moves past the mark that follows a field, and returns the letter that it stands for. */
static char skip_mark(const char **cursor) {
  static const struct {
    const char *text;
    char letter;
  } marks[] = {{"deg", 'd'}, {"d", 'd'},  {"\u00b0", 'd'}, {"h", 'h'},      {"m", 'm'}, {"'", 'm'},
               {"s", 's'},   {"\"", 's'}, {"\u2032", 'm'}, {"\u2033", 's'}, {":", ':'}, {"", 0}};
  int i = 0;
  while (strncmp(*cursor, marks[i].text, strlen(marks[i].text)) != 0) i++;
  *cursor += strlen(marks[i].text);
  skip_spaces(cursor);
  return marks[i].letter;
}

/* The sign is read apart from the first field, which may be -00. */
static bool read_angle(const char **cursor, angle *result) {
  skip_spaces(cursor);
  int minus_bytes = strncmp(*cursor, "\u2212", 3) ? **cursor == '-' : 3;
  *cursor += minus_bytes + (**cursor == '+');
  *result = (angle){0};
  int fields = 0;
  for (double number = 0; fields < 3 && (isdigit((unsigned char)**cursor) || **cursor == '.');
       fields++) {
    if (number != floor(number) || !read_decimal(cursor, &number)) return false;
    char mark = skip_mark(cursor);
    if (fields == 0 && (mark == 'h' || mark == 'd'))
      result->unit = mark;
    else if (mark && mark != ':' && mark != " ms"[fields])
      return false;
    if (fields > 0 && number >= 60) return false;
    result->value += number / pow(60, fields);
  }
  result->sexagesimal = fields > 1;
  if (minus_bytes) result->value = -result->value;
  return fields > 0;
}

static bool skip_comma(const char **cursor) {
  if (**cursor != ',') return false;
  ++*cursor;
  skip_spaces(cursor);
  return true;
}

/* Degrees, with a sign or with a letter after them, of which the second is the negative one. */
static bool read_degrees(const char **cursor, const char *hemispheres, double *degrees) {
  angle read;
  if (!read_angle(cursor, &read) || read.unit == 'h') return false;
  *degrees = read.value;
  if (!**cursor || !strchr(hemispheres, **cursor)) return true;
  if (*(*cursor)++ == hemispheres[1]) *degrees = -read.value;
  return read.value >= 0;
}

/* Catalogues print a direction with no comma; the declination's sign then marks where it starts. */
static bool skip_to_declination(const char **cursor) {
  bool after_blank = (*cursor)[-1] == ' ' || (*cursor)[-1] == '\t';
  return skip_comma(cursor) ||
         (after_blank && (**cursor == '+' || **cursor == '-' || !strncmp(*cursor, "\u2212", 3)));
}

static bool read_site(const char *cursor, ryle_site *site) {
  if (!read_degrees(&cursor, "NS", &site->latitude) || !skip_comma(&cursor) ||
      !read_degrees(&cursor, "EW", &site->longitude))
    return false;
  if (!skip_comma(&cursor)) return !*cursor;
  if (!read_decimal(&cursor, &site->height)) return false;
  skip_spaces(&cursor);
  return !*cursor || !strcmp(cursor, "m");
}

ryle_status ryle_site_parse(const char *text, ryle_site *site) {
  TRY(check_given("text", text));
  TRY(check_given("site", site));
  ryle_site read = {0};
  if (!read_site(text, &read))
    return FAIL(RYLE_INVALID, "\"%.80s\" is not LAT,LON,HEIGHT, such as 52.915,6.870,50", text);
  if (fabs(read.latitude) > 90)
    return FAIL(RYLE_INVALID, "the latitude, which comes first, is %g; it must be from -90 to 90",
                read.latitude);
  if (fabs(read.longitude) > 360)
    return FAIL(RYLE_INVALID, "the longitude is %g; it must be from -360 to 360", read.longitude);
  if (read.height < -1e4 || read.height > 1e5)
    return FAIL(RYLE_INVALID, "the height is %g m; it must be from -10000 to 100000", read.height);
  *site = (ryle_site){read.latitude * DEGREE, remainder(read.longitude, 360) * DEGREE, read.height};
  return RYLE_OK;
}

ryle_status ryle_direction_parse(const char *text, ryle_direction *direction) {
  TRY(check_given("text", text));
  TRY(check_given("direction", direction));
  const char *cursor = text;
  angle ra;
  double dec;
  if (!read_angle(&cursor, &ra) || !skip_to_declination(&cursor) ||
      !read_degrees(&cursor, "NS", &dec) || *cursor)
    return FAIL(RYLE_INVALID,
                "\"%.80s\" is not RA,DEC, such as 187.706,12.391 or 12:30:49.4,+12:23:28", text);
  bool hours = ra.unit ? ra.unit == 'h' : ra.sexagesimal;
  double turn = hours ? 24 : 360;
  if (ra.value < 0 || ra.value > turn)
    return FAIL(RYLE_INVALID, "the right ascension is %g %s; it must be from 0 to %g", ra.value,
                hours ? "hours" : "degrees", turn);
  if (fabs(dec) > 90)
    return FAIL(RYLE_INVALID, "the declination is %g degrees; it must be from -90 to 90", dec);
  *direction = (ryle_direction){ra.value / turn * 2 * M_PI, dec * DEGREE};
  return RYLE_OK;
}
