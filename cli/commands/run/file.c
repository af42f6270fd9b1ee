/* An observation file's memory. yaml.c reads it. */
#include "commands/run/file.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct allocation {
  struct allocation *next;
  max_align_t bytes[];
};

void *file_alloc(observation_file *file, size_t bytes) {
  struct allocation *made = calloc(1, sizeof *made + bytes);
  if (!made) return NULL;
  made->next = file->allocations;
  file->allocations = made;
  return made->bytes;
}

char *file_text(observation_file *file, const char *format, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  if (length < 0) return NULL;
  char *kept = file_alloc(file, (size_t)length + 1);
  if (kept) memcpy(kept, text, (size_t)length + 1);
  free(text);
  return kept;
}

void free_observation_file(observation_file *file) {
  while (file->allocations) {
    struct allocation *first = file->allocations;
    file->allocations = first->next;
    free(first);
  }
}

const entry *find_entry(const section *within, const char *key) {
  for (int i = 0; i < within->count; i++)
    if (!strcmp(within->entries[i].key, key)) return &within->entries[i];
  return NULL;
}
