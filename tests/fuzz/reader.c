/* A libFuzzer target for the format that FORMAT names. The input's first bytes choose the options,
 * and the rest is the recording. Beside the sanitizers, it checks what ryle/reader.h promises. */
#include <ryle/reader.h>

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef FORMAT
#define FORMAT "raw"
#endif

enum { PIPE = 1, RUN = 2, SIDE_BY_SIDE = 4, RATE = 8, DETECT = 16, SELECT = 32, FRAMED = 64 };
enum { MOST_BUFFER_BYTES = 1 << 22, MOST_READS = 32, PIPE_BYTES = 1 << 16 };

typedef struct {
  uint8_t mode, type, axes, selection, times, other;
  uint16_t split; /* where the second file starts */
} choices;

static const char *const axes_texts[] = {
    "channel=8",
    "time,channel=3,pol=2",
    "receiver=3,time",
    "receiver,time=7",
    "time,receiver=2,part",
    "channel=2,time=5,pol=2",
    "time,channel=2,receiver=3,channel=2,time=4",
    "part,pol=2,time",
};

static char folder[] = "/tmp/ryle-fuzz-XXXXXX", first_path[64], second_path[64], data_path[64];

#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), abort()))

static void remove_files(void) {
  unlink(first_path);
  unlink(second_path);
  unlink(data_path);
  rmdir(folder);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  CHECK(mkdtemp(folder));
  snprintf(first_path, sizeof first_path, "%s/a.sigmf-meta", folder);
  snprintf(second_path, sizeof second_path, "%s/b", folder);
  snprintf(data_path, sizeof data_path, "%s/a.sigmf-data", folder);
  CHECK(!symlink("b", data_path));
  return atexit(remove_files);
}

static void write_file(const char *path, const uint8_t *bytes, size_t count) {
  int file = open(path, O_WRONLY | O_CREAT, 0600);
  CHECK(write(file, bytes, count) == (ssize_t)count && !ftruncate(file, (off_t)count));
  close(file);
}

static void write_to_stdin(const uint8_t *bytes, size_t count) {
  int ends[2];
  CHECK(!pipe(ends) && write(ends[1], bytes, count) == (ssize_t)count);
  CHECK(dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
  close(ends[0]);
  close(ends[1]);
}

static ryle_reader_config configure(choices chosen, ryle_layout *axes) {
  ryle_reader_config config = {.size = sizeof config, .near_mjd = 60000};
  config.format = chosen.mode & DETECT ? NULL : FORMAT;
  bool is_raw = !strcmp(FORMAT, "raw");
  if (chosen.type || is_raw) {
    config.type = (ryle_type)(1 + chosen.type % RYLE_F32 + (chosen.type & 128 ? RYLE_COMPLEX : 0));
    config.order = chosen.other & 7;
  }
  if (chosen.axes || !strcmp(FORMAT, "mark5b")) {
    CHECK(!ryle_layout_parse(axes_texts[chosen.axes % 8], axes));
    config.axes = axes;
  }
  if (chosen.mode & RATE) config.given = RYLE_FACT_RATE;
  config.rate = 160000;
  config.threads = (ryle_axis)((chosen.other >> 3) % 3);
  if (chosen.mode & SELECT) {
    config.first_receiver = chosen.selection & 1;
    config.receivers = chosen.selection >> 1 & 1;
    config.first_channel = chosen.selection >> 2 & 3;
    config.channels = chosen.selection >> 4 & 3;
    config.first_time = 37 * (chosen.selection >> 6);
  }
  if (chosen.mode & FRAMED && is_raw) {
    config.offset = chosen.other >> 6;
    config.frame_header = chosen.axes >> 6;
    config.frame_payload = chosen.axes >> 3;
  }
  return config;
}

static void read_blocks(ryle_reader *reader, int64_t times) {
  ryle_reader_info info = {.size = sizeof info};
  ryle_reader_buffer plan = {.size = sizeof plan};
  CHECK(!ryle_reader_describe(reader, &info));
  CHECK(isfinite(info.rate) && strlen(info.telescope) + strlen(info.source) < 1024);
  if (ryle_reader_plan(reader, times, &plan)) return;
  if (plan.sample_bytes + plan.flag_bytes > MOST_BUFFER_BYTES) return;
  ryle_reader_block block = {.size = sizeof block};
  block.samples = malloc(plan.sample_bytes);
  block.flags = malloc(plan.flag_bytes);
  int64_t total = 0;
  for (int i = 0; i < MOST_READS && !ryle_reader_read(reader, &block); i++) {
    CHECK(block.first_time >= 0 && block.times >= 0 &&
          block.first_time + block.times <= plan.times);
    total += block.times;
    CHECK(!info.shape.times ||
          (block.times ? total <= info.shape.times : total == info.shape.times));
    if (!block.times) break;
  }
  ryle_reader_counters counters = {.size = sizeof counters};
  CHECK(!ryle_reader_read_counters(reader, &counters) && counters.leftover_bytes >= 0);
  free(block.samples);
  free(block.flags);
}

/* Gives each Mark 4 header of 8 tracks a right CRC, which no mutation would hit on. */
static const uint8_t *with_mended_crcs(const uint8_t *bytes, size_t count) {
  enum { HEADER_BYTES = 160, SYNC_OFFSET = 64, SYNC_BYTES = 32, CRC_BYTES = 12 };
  static uint8_t mended[PIPE_BYTES];
  uint8_t sync[1 + SYNC_BYTES] = {0}, rest[HEADER_BYTES], *end = mended + count;
  memset(sync + 1, UINT8_MAX, SYNC_BYTES);
  memcpy(mended, bytes, count);
  for (uint8_t *at = mended; (at = memmem(at, end - at, sync, sizeof sync)); at++) {
    if (at + 1 - mended < SYNC_OFFSET || end - at - 1 < HEADER_BYTES - SYNC_OFFSET) continue;
    uint8_t *header = at + 1 - SYNC_OFFSET;
    memcpy(rest, header, HEADER_BYTES);
    for (int i = 0; i < HEADER_BYTES - CRC_BYTES; i++)
      for (int tap = 1; tap <= CRC_BYTES; tap += tap == 1 ? 8 : 1) rest[i + tap] ^= rest[i];
    for (int i = HEADER_BYTES - CRC_BYTES; i < HEADER_BYTES; i++) header[i] ^= rest[i];
  }
  return mended;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
  choices chosen;
  if (count < sizeof chosen || count > PIPE_BYTES) return 0;
  memcpy(&chosen, bytes, sizeof chosen);
  bytes += sizeof chosen;
  count -= sizeof chosen;
  if (!strcmp(FORMAT, "mark4")) bytes = with_mended_crcs(bytes, count);
  ryle_layout axes;
  ryle_reader_config config = configure(chosen, &axes);
  const char *paths[] = {chosen.mode & PIPE ? "-" : first_path, second_path};
  config.paths = paths;
  config.path_count = chosen.mode & (RUN | SIDE_BY_SIDE) ? 2 : 1;
  config.side_by_side = chosen.mode & SIDE_BY_SIDE ? 2 : 1;
  bool two_files = config.path_count == 2 || !strcmp(FORMAT, "sigmf");
  size_t split = two_files && chosen.split < count ? chosen.split : count;
  if (chosen.mode & PIPE)
    write_to_stdin(bytes, split);
  else
    write_file(first_path, bytes, split);
  write_file(second_path, bytes + split, count - split);

  ryle_reader *reader;
  if (ryle_reader_open(&config, &reader) == RYLE_OK) read_blocks(reader, 1 + 64 * chosen.times);
  ryle_reader_close(reader);
  return 0;
}
