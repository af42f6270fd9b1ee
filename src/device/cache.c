#include "device/cache.h"

#include "device/kernel_source.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_ENTRY_BYTES = 1 << 28 };

/* It starts each file, since a driver may crash on a damaged binary. */
typedef struct {
  uint64_t size;
  cache_key checksum; /* of the key and the data */
} entry_header;

/* 128-bit FNV-1a. */
static cache_key hash_more(cache_key key, const void *data, size_t size) {
  __extension__ unsigned __int128 state = (unsigned __int128)key.words[1] << 64 | key.words[0];
  for (size_t i = 0; i < size; i++) {
    state ^= ((const unsigned char *)data)[i];
    state = (state << 88) + state * 0x13b;
  }
  return (cache_key){{(uint64_t)state, (uint64_t)(state >> 64)}};
}

cache_key cache_key_from(const char *const *texts) {
  cache_key key = {{0x62b821756295c58d, 0x6c62272e07bb0142}};
  for (int i = 0; i < embedded_file_count; i++)
    key = hash_more(key, embedded_files[i].text, strlen(embedded_files[i].text) + 1);
  for (; *texts; texts++) key = hash_more(key, *texts, strlen(*texts) + 1);
  return key;
}

static bool entry_path(cache_key key, const char *suffix, char path[static PATH_MAX]) {
  static const char *const places[][2] = {
      {"RYLE_CACHE", ""}, {"XDG_CACHE_HOME", "/ryle"}, {"HOME", "/.cache/ryle"}};
  for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
    const char *folder = getenv(places[i][0]);
    if (folder && *folder)
      return snprintf(path, PATH_MAX, "%s%s/%016" PRIx64 "%016" PRIx64 "%s", folder, places[i][1],
                      key.words[1], key.words[0], suffix) < PATH_MAX;
  }
  return false;
}

void *cache_read(cache_key key, size_t *size) {
  char path[PATH_MAX];
  FILE *file = entry_path(key, "", path) ? fopen(path, "rbe") : NULL;
  if (!file) return NULL;
  entry_header header;
  void *data = NULL;
  if (fread(&header, sizeof header, 1, file) == 1 && header.size && header.size <= MOST_ENTRY_BYTES)
    data = malloc(header.size);
  bool whole = data && fread(data, header.size, 1, file) == 1;
  fclose(file);
  if (whole) {
    cache_key checksum = hash_more(key, data, header.size);
    *size = header.size;
    if (!memcmp(&checksum, &header.checksum, sizeof checksum)) return data;
  }
  free(data);
  return NULL;
}

static void make_parent_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = 0;
    mkdir(path, 0700);
    *slash = '/';
  }
}

/* Renaming a finished file into place lets processes race for the same entry. */
void cache_write(cache_key key, const void *data, size_t size) {
  char path[PATH_MAX], draft[PATH_MAX];
  if (!entry_path(key, "", path) || !entry_path(key, ".XXXXXX", draft)) return;
  make_parent_folders(path);
  int file = mkstemp(draft);
  if (file < 0) return;
  entry_header header = {size, hash_more(key, data, size)};
  bool written = write(file, &header, sizeof header) == (ssize_t)sizeof header &&
                 write(file, data, size) == (ssize_t)size;
  if (close(file) || !written || rename(draft, path)) unlink(draft);
}
