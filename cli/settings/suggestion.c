#include "settings/suggestion.h"

#include "core/integers.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum { LONGEST_NAME = 40 };

/* The insertions, deletions, changes and swaps of neighbours that turn one name into the other. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
  int64_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
  for (int i = 0; i <= a_length; i++)
    for (int j = 0; j <= b_length; j++) {
      cost[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      cost[i][j] = min64(min64(cost[i - 1][j], cost[i][j - 1]) + 1,
                         cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != b[j - 1]));
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = min64(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  return (int)cost[a_length][b_length];
}

void consider(suggestion *nearest, const char *name) {
  int typed_length = (int)strnlen(nearest->typed, LONGEST_NAME);
  int distance =
      edit_distance(nearest->typed, typed_length, name, (int)strnlen(name, LONGEST_NAME));
  int allowed = typed_length > 4 ? 2 : 1;
  bool related =
      typed_length >= 3 && (strstr(name, nearest->typed) || strstr(nearest->typed, name));
  if (distance > allowed && !related) return;
  if (nearest->best && distance >= nearest->distance) return;
  nearest->best = name;
  nearest->distance = distance;
}
