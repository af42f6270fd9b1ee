/* Decimal numbers with a point, whatever locale the program has chosen. */
#ifndef RYLE_SKY_DECIMAL_H
#define RYLE_SKY_DECIMAL_H

#include <locale.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Reads a finite number at the cursor, and moves past it. */
static inline bool read_decimal(const char **cursor, double *value) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  if (!plain) return false;
  char *end;
  *value = strtod_l(*cursor, &end, plain);
  freelocale(plain);
  size_t length = (size_t)(end - *cursor);
  if (!length || strspn(*cursor, "+-.0123456789eE") < length || !isfinite(*value)) return false;
  *cursor = end;
  return true;
}

#endif
