/* A bare receive loop, and Ryle's reader, on DPDK's virtual port net_pcap, which copies each frame
 * of a file into a buffer as fast as it is polled.
 *
 * That copy is most of the cost, and it is quicker into a buffer that is in the cache. So the bare
 * loop runs twice: freeing each burst at once, and keeping as many packets as a reorder window
 * does. */
#include "capture.h"
#include "core/clock.h"

#include <rte_eal.h>
#include <rte_ethdev.h>

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

enum { PACKETS = 1 << 17, FRAMING_BYTES = 42, BURST = 64, ROUNDS = 5, BUFFERS = 4095 };

enum { WINDOW_BURSTS = 32 * RECEIVERS / BURST };

/* The file lies in memory, and is gone when the process ends. */
static ryle_status write_frames(int *descriptor) {
  enum { UDP_LENGTH = PACKET_BYTES + 8 };
  static uint8_t frame[FRAMING_BYTES + PACKET_BYTES] = {
      [12] = 8, [14] = 0x45, [23] = 17, [38] = UDP_LENGTH >> 8, UDP_LENGTH & 255};
  const uint32_t start[] = {0xa1b2c3d4, 2 | 4 << 16, 0, 0, 1 << 16, 1},
                 record[] = {0, 0, sizeof frame, sizeof frame};
  *descriptor = memfd_create("frames", 0);
  FILE *file = fdopen(*descriptor, "wb");
  if (!file) return FAIL(RYLE_IO_FAILED, "cannot make a file");
  fwrite(start, sizeof start, 1, file);
  for (int64_t i = 0; i < PACKETS; i++) {
    write_header(frame + FRAMING_BYTES, i);
    fwrite(record, sizeof record, 1, file);
    fwrite(frame, sizeof frame, 1, file);
  }
  return fflush(file) || ferror(file) ? OUT_OF_MEMORY() : RYLE_OK;
}

static ryle_status start_dpdk(int descriptor) {
  cpu_set_t cores;
  pthread_getaffinity_np(pthread_self(), sizeof cores, &cores);
  char core[16], device[64];
  snprintf(core, sizeof core, "%d", sched_getcpu());
  snprintf(device, sizeof device, "net_pcap0,rx_pcap=/proc/self/fd/%d", descriptor);
  char *words[] = {"bench",       "--log-level=error",
                   "--no-huge",   "--no-pci",
                   "--no-shconf", "--no-telemetry",
                   "-m",          "512",
                   "-l",          core,
                   "--vdev",      device};
  if (rte_eal_init(RTE_DIM(words), words) < 0) return FAIL(RYLE_IO_FAILED, "DPDK did not start");
  pthread_setaffinity_np(pthread_self(), sizeof cores, &cores);
  return RYLE_OK;
}

static ryle_status receive_bare(int kept_bursts, double *rate) {
  struct rte_mempool *pool =
      rte_pktmbuf_pool_create("bare", BUFFERS, 128, 0, 9216 + RTE_PKTMBUF_HEADROOM, SOCKET_ID_ANY);
  if (!pool || rte_eth_dev_configure(0, 1, 1, &(struct rte_eth_conf){0}) ||
      rte_eth_rx_queue_setup(0, 0, 1024, 0, NULL, pool) ||
      rte_eth_tx_queue_setup(0, 0, 128, 0, NULL) || rte_eth_dev_start(0))
    return FAIL(RYLE_IO_FAILED, "the port did not start");
  double start = clock_seconds();
  int64_t received = 0;
  struct rte_mbuf *frames[WINDOW_BURSTS + 1][BURST];
  uint16_t counts[WINDOW_BURSTS + 1] = {0};
  for (int turn = 0; received < PACKETS; turn = (turn + 1) % (kept_bursts + 1)) {
    rte_pktmbuf_free_bulk(frames[turn], counts[turn]);
    received += counts[turn] = rte_eth_rx_burst(0, 0, frames[turn], BURST);
    if (!counts[turn]) break;
  }
  *rate = gigabits(received) / (clock_seconds() - start);
  rte_eth_dev_stop(0);
  rte_mempool_free(pool);
  return RYLE_OK;
}

typedef struct {
  double start, seconds;
  int64_t received;
} stopwatch;

/* From the port's start to the last look at which packets were still coming. */
static bool note_progress(void *context, const ryle_packet_counters *counters) {
  stopwatch *watch = context;
  if (!watch->start) watch->start = clock_seconds();
  if (counters->received == PACKETS) return true;
  watch->seconds = clock_seconds() - watch->start;
  watch->received = counters->received;
  return true;
}

static ryle_status compare(void) {
  int descriptor;
  TRY(write_frames(&descriptor));
  TRY(start_dpdk(descriptor));
  double best_bare = 0, best_keeping = 0, best_ryle = 0;
  for (int round = 0; round < ROUNDS; round++) {
    double bare, keeping;
    TRY(receive_bare(0, &bare));
    TRY(receive_bare(WINDOW_BURSTS, &keeping));
    stopwatch watch = {0};
    int64_t used;
    TRY(read_packets("dpdk://", (ryle_packet_config){.monitor = note_progress, .context = &watch},
                     PACKETS, &used));
    double ryle = gigabits(watch.received) / watch.seconds;
    printf("bare %6.2f Gb/s, keeping %6.2f, Ryle %6.2f with %ld packets lost\n", bare, keeping,
           ryle, (long)(PACKETS - used));
    best_bare = fmax(best_bare, bare);
    best_keeping = fmax(best_keeping, keeping);
    if (used == PACKETS) best_ryle = fmax(best_ryle, ryle);
  }
  printf("without loss: Ryle %.2f Gb/s, or %.0f%% of bare and %.0f%% of bare that keeps a window\n",
         best_ryle, 100 * best_ryle / best_bare, 100 * best_ryle / best_keeping);
  return RYLE_OK;
}

int main(void) {
  if (compare() == RYLE_OK) return 0;
  fprintf(stderr, "%s\n", ryle_error());
  return 1;
}
