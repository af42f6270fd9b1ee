/* Reads a recording to its end, for bench/reading.py: read-file BUFFER_SAMPLES FILE.
 * It prints the bytes of samples that it read, and its peak memory in KiB. */
#include "core/error.h"
#include "core/integers.h"

#include <ryle/reader.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ryle_status read_all(ryle_reader *reader, int64_t buffer_samples, ryle_reader_block *block) {
  ryle_reader_info info = {.size = sizeof info};
  ryle_reader_buffer plan = {.size = sizeof plan};
  TRY(ryle_reader_describe(reader, &info));
  int64_t per_time = info.shape.receivers * info.shape.polarizations * info.shape.channels;
  TRY(ryle_reader_plan(reader, divide_up(buffer_samples, per_time), &plan));
  block->samples = aligned_alloc(64, round_up(plan.sample_bytes, 64));
  block->flags = malloc(plan.flag_bytes);
  int64_t times = 0;
  do {
    TRY(ryle_reader_read(reader, block));
    if (block->flagged) return FAIL(RYLE_BAD_DATA, "the recording has gaps");
    times += block->times;
  } while (block->times);
  printf("%.0f\n", (double)times * info.bytes_per_time);
  return RYLE_OK;
}

/* getrusage would include the memory of the process that started this one. */
static void print_peak_memory(void) {
  FILE *status = fopen("/proc/self/status", "r");
  char line[256];
  while (status && fgets(line, sizeof line, status))
    if (strstr(line, "VmHWM:")) printf("%ld\n", strtol(line + strlen("VmHWM:"), NULL, 10));
  if (status) fclose(status);
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  ryle_reader_config config = {.size = sizeof config, .path_count = 1};
  config.paths = (const char *const *)&argv[2];
  ryle_layout axes = {1, {{.axis = RYLE_CHANNEL, .length = 8}}};
  if (strstr(argv[2], ".bin")) config.type = RYLE_CI8;
  if (strstr(argv[2], ".bin") || strstr(argv[2], ".m5b")) config.axes = &axes;

  ryle_reader *reader;
  ryle_reader_block block = {.size = sizeof block};
  ryle_status status = ryle_reader_open(&config, &reader);
  if (status == RYLE_OK) status = read_all(reader, strtoll(argv[1], NULL, 10), &block);
  if (status != RYLE_OK) fprintf(stderr, "%s\n", ryle_error());
  print_peak_memory();
  ryle_reader_close(reader);
  free(block.samples);
  free(block.flags);
  return status != RYLE_OK;
}
