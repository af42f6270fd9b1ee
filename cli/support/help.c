#include "support/help.h"

#include "core/integers.h"
#include "support/options.h"

#include <ctype.h>
#include <string.h>

enum { PAGE_WIDTH = 80, HELP_COLUMN = 28, LONGEST_NAME = 40 };

/* The cursor is at column `indent` already. */
static void print_wrapped(const char *text, int indent) {
  int column = indent;
  while (*text) {
    int length = (int)strcspn(text, " \n");
    if (column > indent && column + 1 + length > PAGE_WIDTH)
      column = printf("\n%*s", indent, "") - 1;
    column += printf("%s%.*s", column > indent ? " " : "", length, text);
    text += length;
    if (*text == '\n') column = printf("\n%*s", indent, "") - 1;
    if (*text) text++;
  }
  putchar('\n');
}

static void print_options(const char *title, const option *list) {
  if (title && list->name) printf("\n%s:\n", title);
  for (; list->name; list++) {
    int column = printf("  %s--%s %s", strcmp(list->name, "output") ? "" : "-o, ", list->name,
                        list->value_name ? list->value_name : "");
    if (column >= HELP_COLUMN) column = printf("\n") - 1;
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(list->help, HELP_COLUMN);
  }
}

static void print_examples(const char *lines) {
  printf("\nExamples:\n");
  while (*lines) {
    int length = (int)strcspn(lines, "\n");
    printf("%s%.*s\n", length ? "  " : "", length, lines);
    lines += length + (lines[length] != 0);
  }
}

void print_help(const command *chosen) {
  printf("Usage: ryle %s [OPTIONS]%s%s%s\n\n", chosen->name, chosen->arguments ? " " : "",
         chosen->arguments ? chosen->arguments : "",
         (chosen->common & NEEDS_OUTPUT) == NEEDS_OUTPUT ? " -o FILE" : "");
  print_wrapped(chosen->description ? chosen->description : chosen->summary, 0);
  for (const option_group *group = chosen->groups; group && group->options; group++)
    print_options(group->title, group->options);
  option common[COMMON_OPTIONS + 1];
  list_common_options(chosen, common);
  print_options("General", common);
  if (chosen->examples) print_examples(chosen->examples);
}

void print_overview(FILE *stream, const command *const *commands) {
  fprintf(stream, "Usage: ryle COMMAND [OPTIONS]\n\n"
                  "Ryle turns antenna voltages into visibilities and images, on a GPU or a CPU.\n\n"
                  "Commands:\n");
  for (; *commands; commands++)
    fprintf(stream, "  %-11s %s\n", (*commands)->name, (*commands)->summary);
  fprintf(stream,
          "\nryle COMMAND --help gives options and examples; ryle --version the version.\n");
}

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
