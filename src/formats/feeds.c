#include "formats/feeds.h"

#include "core/error.h"
#include "core/integers.h"

#include <string.h>

ryle_status check_feeds(const char *feeds, int64_t polarizations) {
  static const char *const known[] = {"xy", "yx", "rl", "lr", "x", "y", "r", "l"};
  static const char *const choices[] = {"they must be xy, yx, rl, lr, or one of those letters",
                                        "for one polarisation they must be x, y, r or l",
                                        "for two polarisations they must be xy, yx, rl or lr"};
  bool count_fits = !polarizations || (int64_t)strlen(feeds) == polarizations;
  for (int i = 0; count_fits && i < COUNT_OF(known); i++)
    if (!strcmp(feeds, known[i])) return RYLE_OK;
  return FAIL(RYLE_INVALID, "the feeds are \"%s\"; %s", feeds, choices[polarizations]);
}
