/* Files of packets: pcap, or UDP payloads one after another. Each run of files is a queue. */
#include "net/sources/pcap_file.h"
#include "net/sources/pool.h"
#include "net/sources/sources.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 20 };

typedef struct {
  char **paths; /* those not yet ended, up to `end` */
  char **end;
  FILE *file;
  pcap_reader *pcap;
  uint8_t *chunk; /* of a plain file */
  int64_t start, filled;
  byte_span waiting; /* a packet that found no buffer */
  int64_t waiting_bytes;
} file_queue;

typedef struct {
  packet_pool pool;
  dialect dialect; /* without a format, only pcap files can be read */
  char **paths;
  int64_t path_count, count;
  file_queue queues[];
} file_source;

static void close_file(file_queue *queue) {
  if (queue->pcap)
    pcap_file_close(queue->pcap);
  else if (queue->file)
    fclose(queue->file);
  queue->pcap = NULL;
  queue->file = NULL;
}

static ryle_status open_file(const file_source *self, file_queue *queue) {
  const char *path = *queue->paths;
  queue->file = strcmp(path, "-") ? fopen(path, "rbe") : fdopen(dup(STDIN_FILENO), "rb");
  uint8_t magic[4] = {0};
  size_t count = queue->file ? fread(magic, 1, sizeof magic, queue->file) : 0;
  if (!queue->file || ferror(queue->file)) return FAIL(RYLE_IO_FAILED, "%s", strerror(errno));
  while (count) ungetc(magic[--count], queue->file); /* glibc and musl take back that many */
  if (is_pcap_magic(magic)) return pcap_file_open(queue->file, &queue->pcap);
  if (!self->dialect.format)
    return FAIL(RYLE_BAD_DATA,
                "it is not a pcap file; for bare packets, `packets.format` names their format");
  if (self->dialect.format == &custom_packets && !self->dialect.payload_bytes)
    return FAIL(RYLE_INVALID, "the length of its packets is unknown; give `type`, and `axes` with "
                              "every length, that of time too");
  if (!queue->chunk) queue->chunk = malloc(CHUNK_BYTES);
  queue->start = queue->filled = 0;
  return queue->chunk ? RYLE_OK : OUT_OF_MEMORY();
}

/* Once the usual length is known, a damaged header does not lose the place. */
static int64_t packet_length(const file_source *self, byte_span rest) {
  const dialect *headers = &self->dialect;
  packet_label label = {0};
  if (rest.count <= headers->prefix_bytes) return 0;
  packet_verdict verdict = headers->format->parse(headers, rest.bytes + headers->prefix_bytes,
                                                  rest.count - headers->prefix_bytes, 0, &label);
  if (verdict == PACKET_MALFORMED && self->pool.packet_bytes) return self->pool.packet_bytes;
  int64_t bytes = headers->prefix_bytes + label.header_bytes + label.payload_bytes;
  return label.header_bytes && label.payload_bytes >= 0 && bytes <= MOST_PACKET_BYTES ? bytes : 0;
}

static ryle_status next_bare_packet(const file_source *self, file_queue *queue) {
  if (queue->filled - queue->start < MOST_PACKET_BYTES) {
    memmove(queue->chunk, queue->chunk + queue->start, (size_t)(queue->filled -= queue->start));
    queue->start = 0;
    queue->filled +=
        (int64_t)fread(queue->chunk + queue->filled, 1, CHUNK_BYTES - queue->filled, queue->file);
    if (ferror(queue->file)) return FAIL(RYLE_IO_FAILED, "%s", strerror(errno));
  }
  byte_span rest = {queue->chunk + queue->start, queue->filled - queue->start};
  int64_t bytes = packet_length(self, rest);
  if (bytes && bytes <= rest.count) {
    queue->waiting = (byte_span){rest.bytes, queue->waiting_bytes = bytes};
    queue->start += bytes;
  } else if (rest.count >= MOST_PACKET_BYTES) {
    return FAIL(RYLE_BAD_DATA, "where a packet should start, there is no %s header",
                self->dialect.format->name);
  } else if (rest.count) {
    ryle_warn("%s: %" PRId64 " bytes are left over", *queue->paths, rest.count);
  }
  return RYLE_OK;
}

static ryle_status next_in_file(const file_source *self, file_queue *queue) {
  if (!queue->file) TRY(open_file(self, queue));
  if (!queue->pcap) return next_bare_packet(self, queue);
  return pcap_file_next(queue->pcap, *queue->paths, &queue->waiting, &queue->waiting_bytes);
}

static ryle_status receive(void *context, int64_t index, ryle_packet *packets, int64_t most,
                           int64_t *count) {
  file_source *self = context;
  file_queue *queue = &self->queues[index];
  if (!self->pool.packet_bytes) most = 1; /* so that every queue gets its turn */
  *count = queue->paths == queue->end ? -1 : 0;
  while (*count < most && queue->paths < queue->end) {
    ryle_status status = queue->waiting.bytes ? RYLE_OK : next_in_file(self, queue);
    if (status) return FAIL(status, "%s: %s", *queue->paths, ryle_error());
    if (!queue->waiting.bytes) {
      close_file(queue);
      queue->paths++;
      continue;
    }
    if (!pool_copy(&self->pool, queue->waiting.bytes, queue->waiting.count, queue->waiting_bytes,
                   &packets[*count]))
      break;
    queue->waiting.bytes = NULL;
    ++*count;
  }
  return RYLE_OK;
}

static int64_t settle(void *context, int64_t header_bytes, int64_t payload_bytes) {
  return pool_settle(context, header_bytes, payload_bytes);
}

static void close_files(void *context) {
  file_source *self = context;
  for (int64_t i = 0; i < self->count; i++) {
    close_file(&self->queues[i]);
    free(self->queues[i].chunk);
  }
  for (int64_t i = 0; i < self->path_count; i++) free(self->paths[i]);
  free((void *)self->paths);
  pool_free(&self->pool);
  free(self);
}

ryle_status open_packet_files(const ryle_reader_config *config, const ryle_packet_config *packets,
                              const dialect *dialects, ryle_packet_source *supply) {
  file_source *self = calloc(1, sizeof *self + (size_t)config->side_by_side * sizeof(file_queue));
  if (!self) return OUT_OF_MEMORY();
  *supply = (ryle_packet_source){.context = self,
                                 .queues = config->side_by_side,
                                 .can_wait = true,
                                 .receive = receive,
                                 .release = pool_release,
                                 .settle = settle,
                                 .region = pool_region,
                                 .close = close_files};
  if (!dialects[1].format) self->dialect = dialects[0];
  self->paths = calloc((size_t)config->path_count, sizeof *self->paths);
  if (!self->paths) return OUT_OF_MEMORY();
  for (int64_t i = 0; i < config->path_count; i++) {
    const char *path = config->paths[i];
    if (strcmp(path, "-") != 0 && access(path, R_OK))
      return FAIL(RYLE_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
    self->paths[self->path_count++] = strdup(path);
    if (!self->paths[i]) return OUT_OF_MEMORY();
  }
  for (int64_t run = config->path_count / supply->queues; self->count < supply->queues;
       self->count++) {
    char **first = self->paths + self->count * run;
    self->queues[self->count] = (file_queue){.paths = first, .end = first + run};
  }
  return pool_init(&self->pool, packets->buffer_bytes, false);
}
