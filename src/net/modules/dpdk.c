/* DPDK ports as a source of packets. Ryle's threads poll the queues, so DPDK needs one lcore.
 *
 * With split_bytes, the card splits each frame: its headers land in host memory, and its payload in
 * a second buffer, in GPU memory. */
#include "net/modules/dpdk.h"

#include "core/arguments.h"
#include "core/clock.h"
#include "core/integers.h"
#include "net/modules/dpdk_slots.h"
#include "net/sources/ethernet.h"

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_mbuf.h>
#if __has_include(<rte_gpudev.h>)
#include <rte_gpudev.h>
#define HAS_GPUDEV 1
#endif

#include <pthread.h>
#include <unistd.h>
#include <wordexp.h>

enum { FRAME_BYTES = 9216, FRAMING_BYTES = 26, BURST = 64, CACHED = 128, GPU_PAGE = 1 << 16 };
enum { RX_DESCRIPTORS = 2048, TX_DESCRIPTORS = 128, MOST_REGIONS = 4096 };

typedef struct {
  net_address filter;
  uint16_t id;
  bool configured;
  struct rte_ether_addr mac;
} dpdk_port;

typedef struct {
  uintptr_t start, end;
} memory_range;

typedef struct {
  dpdk_port ports[DPDK_MOST_PORTS];
  int64_t port_count, queues_per_port, split_bytes;
  int64_t buffers, in_cards;
  int64_t header_bytes;                  /* 0 until settled */
  struct rte_mempool *frames, *payloads; /* the second is in GPU memory, or NULL */
  struct rte_pktmbuf_extmem gpu;
  memory_range regions[MOST_REGIONS];
  int64_t region_count;
  slot_store slots;
  /* A queue's packets stay in the card's buffers until it has this many of those out. */
  int64_t most_frames_out;
  struct {
    int64_t count, apart[15]; /* so that each has a cache line */
  } frames_out[];
} dpdk_source;

static ryle_status check(int result, const char *doing) {
  if (result >= 0) return RYLE_OK;
  return FAIL(RYLE_IO_FAILED, "DPDK failed in %s: %s", doing, rte_strerror(-result));
}

/* DPDK starts once in a process, keeps its arguments, and binds the calling thread to one core,
 * which every later thread would inherit. */
static ryle_status start_environment(const char *arguments) {
  if (rte_lcore_count()) return RYLE_OK; /* by an earlier reader, or by the caller */
  static wordexp_t words;
  if (wordexp("ryle --log-level=error", &words, 0) ||
      wordexp(arguments ? arguments : "", &words, WRDE_APPEND | WRDE_NOCMD))
    return FAIL(RYLE_INVALID, "DPDK's arguments are not words as a shell reads them; quote any ;");
  cpu_set_t cores;
  pthread_getaffinity_np(pthread_self(), sizeof cores, &cores);
  int result = rte_eal_init((int)words.we_wordc, words.we_wordv);
  pthread_setaffinity_np(pthread_self(), sizeof cores, &cores);
  if (result >= 0) return RYLE_OK;
  return FAIL(RYLE_IO_FAILED, "DPDK did not start: %s; `dpdk_arguments` gives its arguments",
              rte_strerror(rte_errno));
}

static bool is_wanted(const net_address *filter, const udp_datagram *datagram) {
  bool ours = !filter->named || datagram->address - filter->address < (uint32_t)filter->addresses ||
              (IN_MULTICAST(datagram->address) && !IN_MULTICAST(filter->address));
  return ours &&
         (!filter->ports || (unsigned)(datagram->port - filter->port) < (unsigned)filter->ports);
}

/* A packet that is not whole and in one piece shows no header. */
static ryle_packet as_packet(const dpdk_source *self, struct rte_mbuf *frame, udp_datagram found) {
  const uint8_t *start = rte_pktmbuf_mtod_offset(frame, const uint8_t *, found.offset);
  ryle_packet packet = {
      .header = start, .data = start, .handle = frame, .bytes = (int32_t)found.bytes};
  int64_t on_host = frame->data_len - found.offset;
  bool damaged = (frame->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK) == RTE_MBUF_F_RX_L4_CKSUM_BAD;
  if (damaged || found.offset + found.bytes > frame->pkt_len) return packet;
  if (!self->payloads && found.bytes <= on_host) packet.header_bytes = packet.bytes;
  if (self->payloads && frame->nb_segs == 2 &&
      (!self->header_bytes || on_host == self->header_bytes)) {
    packet.data = rte_pktmbuf_mtod(frame->next, const uint8_t *) - on_host;
    packet.header_bytes = (int32_t)on_host;
  }
  return packet;
}

static bool take_frame(const dpdk_source *self, const dpdk_port *port, uint16_t queue,
                       struct rte_mbuf *frame, ryle_packet *packet) {
  uint8_t *bytes = rte_pktmbuf_mtod(frame, uint8_t *);
  int64_t offset = ETHERNET_TYPE_AT;
  unsigned type = take_frame_type(bytes, frame->data_len, &offset);
  udp_datagram found;
  if (type == TYPE_IPV4 && find_datagram(bytes, frame->data_len, offset, &found) &&
      is_wanted(&port->filter, &found)) {
    *packet = as_packet(self, frame, found);
    return true;
  }
  bool answered =
      type == TYPE_ARP && port->filter.named && frame->nb_segs == 1 &&
      answer_arp(bytes, frame->data_len, offset, port->filter.address, port->mac.addr_bytes) &&
      rte_eth_tx_burst(port->id, queue, &frame, 1);
  if (!answered) rte_pktmbuf_free(frame);
  return false;
}

static void compact(dpdk_source *self, int64_t index, ryle_packet *packets, int64_t count) {
  int64_t *out = &self->frames_out[index].count;
  for (int64_t i = 0; !self->header_bytes && !self->payloads && i < count; i++)
    pack_first_packet(&self->slots, self->frames, &packets[i]);
  if (self->slots.free && *out + count > self->most_frames_out)
    move_to_slots(&self->slots, packets, count);
  for (int64_t i = 0; i < count; i++) *out += is_in_frame(packets[i].handle);
}

static ryle_status receive(void *context, int64_t index, ryle_packet *packets, int64_t most,
                           int64_t *count) {
  dpdk_source *self = context;
  const dpdk_port *port = &self->ports[index / self->queues_per_port];
  uint16_t queue = (uint16_t)(index % self->queues_per_port);
  if (rte_lcore_id() == LCORE_ID_ANY) rte_thread_register(); /* for a cache of buffers */
  *count = 0;
  for (double until = 0; !*count;) {
    struct rte_mbuf *frames[BURST];
    uint16_t arrived = rte_eth_rx_burst(port->id, queue, frames, BURST);
    for (int i = 0; i < arrived; i++) rte_prefetch0(rte_pktmbuf_mtod(frames[i], void *));
    for (int i = 0; i < arrived; i++)
      *count += take_frame(self, port, queue, frames[i], &packets[*count]);
    if (*count || !self->header_bytes) break;
    if (!until) until = clock_seconds() + 1e-3;
    if (clock_seconds() > until) break;
  }
  compact(self, index, packets, *count);
  return RYLE_OK;
}

static void release(void *context, int64_t queue, void *const *handles, int64_t count) {
  dpdk_source *self = context;
  self->frames_out[queue].count -= release_packets(&self->slots, handles, count);
}

static int64_t settle(void *context, int64_t header_bytes, int64_t payload_bytes) {
  dpdk_source *self = context;
  self->header_bytes = header_bytes;
  int64_t queues = self->port_count * self->queues_per_port;
  int64_t buffers =
      self->buffers - self->in_cards - (queues + 1) * 2 * CACHED - self->slots.packed_buffers;
  /* An eighth stay as they are, so that a job that keeps up seldom needs a copy. */
  int64_t cut = self->payloads ? 0
                               : cut_slots(&self->slots, self->frames, buffers - buffers / 8,
                                           header_bytes + payload_bytes);
  if (!cut) return buffers;
  self->most_frames_out = (buffers - cut) / queues;
  return self->slots.free_count + self->most_frames_out;
}

/* A pool's chunks come in rising order, and neighbours may share a page. */
static void note_chunk(struct rte_mempool *pool, void *context, struct rte_mempool_memhdr *chunk,
                       unsigned index) {
  dpdk_source *self = context;
  uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE), start = (uintptr_t)chunk->addr;
  /* Without huge pages, a page is not there until it is written. */
  for (size_t at = 0; at < chunk->len; at += page) ((volatile char *)chunk->addr)[at] += 0;
  memory_range range = {start / page * page, (start + chunk->len + page - 1) / page * page};
  for (memory_range *each = self->regions;
       each < self->regions + min64(self->region_count, MOST_REGIONS); each++)
    if (range.start <= each->end && each->start <= range.end) {
      *each = (memory_range){RTE_MIN(range.start, each->start), RTE_MAX(range.end, each->end)};
      return;
    }
  if (self->region_count++ < MOST_REGIONS) self->regions[self->region_count - 1] = range;
}

static bool region(void *context, int64_t index, void **memory, int64_t *bytes) {
  const dpdk_source *self = context;
  if (self->payloads || index >= self->region_count) return false;
  *memory = (void *)self->regions[index].start; /* NOLINT(performance-no-int-to-ptr) */
  *bytes = (int64_t)(self->regions[index].end - self->regions[index].start);
  return true;
}

static int64_t overruns(void *context) {
  const dpdk_source *self = context;
  int64_t total = 0;
  for (int64_t i = 0; i < self->port_count; i++) {
    struct rte_eth_stats counted;
    if (!rte_eth_stats_get(self->ports[i].id, &counted)) total += (int64_t)counted.imissed;
  }
  return total;
}

static void close_ports(void *context) {
  dpdk_source *self = context;
  for (int64_t i = 0; i < self->port_count; i++)
    if (self->ports[i].configured) rte_eth_dev_stop(self->ports[i].id);
  rte_mempool_free(self->frames);
  rte_mempool_free(self->payloads);
#ifdef HAS_GPUDEV
  if (self->gpu.buf_ptr) {
    rte_extmem_unregister(self->gpu.buf_ptr, self->gpu.buf_len);
    rte_gpu_mem_free(0, self->gpu.buf_ptr);
  }
#endif
  free((void *)self->slots.free);
  free(self);
}

static ryle_status make_gpu_pool(dpdk_source *self, const char *name) {
#ifdef HAS_GPUDEV
  if (!rte_gpu_count_avail())
    return FAIL(RYLE_UNSUPPORTED,
                "DPDK's gpudev has no GPU; `dpdk_arguments` must allow one, with -a");
  struct rte_pktmbuf_extmem *gpu = &self->gpu;
  gpu->elt_size = FRAME_BYTES + RTE_PKTMBUF_HEADROOM;
  gpu->buf_len = (size_t)round_up(self->buffers * gpu->elt_size, GPU_PAGE);
  gpu->buf_iova = RTE_BAD_IOVA;
  gpu->buf_ptr = rte_gpu_mem_alloc(0, gpu->buf_len, GPU_PAGE);
  if (!gpu->buf_ptr || rte_extmem_register(gpu->buf_ptr, gpu->buf_len, NULL, 0, GPU_PAGE))
    return check(-rte_errno, "allocating GPU memory");
  self->payloads = rte_pktmbuf_pool_create_extbuf(name, (unsigned)self->buffers, CACHED, 0,
                                                  gpu->elt_size, SOCKET_ID_ANY, gpu, 1);
  return self->payloads ? RYLE_OK : check(-rte_errno, "making buffers of GPU memory");
#else
  return FAIL(RYLE_UNSUPPORTED, "packets in GPU memory need a DPDK with gpudev");
#endif
}

static ryle_status make_pools(dpdk_source *self, int64_t bytes) {
  static _Atomic int made; /* names must differ */
  char names[2][RTE_MEMPOOL_NAMESIZE];
  for (int i = 0; i < 2; i++) snprintf(names[i], sizeof names[i], "ryle-%d", made++);
  self->buffers = max64(bytes / FRAME_BYTES, 4 * CACHED);
  int64_t room = RTE_PKTMBUF_HEADROOM + (self->split_bytes ? self->split_bytes : FRAME_BYTES);
  /* A stack hands out the buffers that are still in the cache, where a ring goes through all. */
  const char *const kinds[] = {"stack", NULL};
  for (int i = 0; i < COUNT_OF(kinds) && !self->frames; i++)
    self->frames =
        rte_pktmbuf_pool_create_by_ops(names[0], (unsigned)self->buffers, CACHED, 0, (uint16_t)room,
                                       rte_eth_dev_socket_id(self->ports[0].id), kinds[i]);
  if (!self->frames)
    return FAIL(RYLE_NO_MEMORY, "DPDK has no room for a `buffer_bytes` of %.0f MB: %s",
                (double)bytes / 1e6, rte_strerror(rte_errno));
  rte_mempool_mem_iter(self->frames, note_chunk, self);
  TRY(check_range("the pieces of DPDK's memory", self->region_count, 1, MOST_REGIONS));
  return self->split_bytes ? make_gpu_pool(self, names[1]) : RYLE_OK;
}

static ryle_status find_port(dpdk_source *self, const net_address *address) {
  dpdk_port *port = &self->ports[self->port_count];
  *port = (dpdk_port){.filter = *address, .id = (uint16_t)self->port_count};
  const char *name = address->device;
  bool numbered = !name || (strlen(name) < 4 && !name[strspn(name, "0123456789")]);
  if (name && numbered) port->id = (uint16_t)strtol(name, NULL, 10);
  if (numbered ? !rte_eth_dev_is_valid_port(port->id)
               : rte_eth_dev_get_port_by_name(name, &port->id))
    return FAIL(RYLE_IO_FAILED,
                "%s is not among DPDK's %d ports; `dpdk_arguments` adds them, with -a or --vdev",
                address->text, rte_eth_dev_count_avail());
  for (const dpdk_port *other = self->ports; other < port; other++)
    if (other->id == port->id) return FAIL(RYLE_INVALID, "DPDK's port %d is named twice", port->id);
  self->port_count++;
  return RYLE_OK;
}

static ryle_status configure_port(const dpdk_source *self, dpdk_port *port,
                                  const struct rte_eth_dev_info *card) {
  uint16_t queues = (uint16_t)self->queues_per_port;
  if (queues > card->max_rx_queues)
    return FAIL(RYLE_INVALID, "%s has %d queues, which is too few for %d threads",
                port->filter.text, card->max_rx_queues, queues);
  struct rte_eth_conf config = {
      .rxmode.mtu =
          (uint32_t)min64(min64(card->max_rx_pktlen, FRAME_BYTES) - FRAMING_BYTES, card->max_mtu),
      .rxmode.offloads = card->rx_offload_capa & RTE_ETH_RX_OFFLOAD_UDP_CKSUM};
  uint64_t hashed = card->flow_type_rss_offloads & (RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP);
  if (queues > 1 && hashed) {
    config.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
    config.rx_adv_conf.rss_conf.rss_hf = hashed;
  }
  if (self->payloads) {
    if (!(card->rx_offload_capa & RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT))
      return FAIL(RYLE_UNSUPPORTED, "%s cannot split headers from payloads", port->filter.text);
    config.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT | RTE_ETH_RX_OFFLOAD_SCATTER;
    if (rte_dev_dma_map(card->device, self->gpu.buf_ptr, self->gpu.buf_iova, self->gpu.buf_len))
      return check(-rte_errno, "mapping GPU memory");
  }
  TRY(check(rte_eth_dev_configure(port->id, queues, queues, &config), "configuring a port"));
  port->configured = true;
  /* Some drivers, such as mlx5, pass the MTU on to the card only when it is set by itself. */
  int result = rte_eth_dev_set_mtu(port->id, (uint16_t)config.rxmode.mtu);
  if (result && result != -ENOTSUP)
    ryle_warn("%s does not take an MTU of %u, and may drop long frames: %s", port->filter.text,
              config.rxmode.mtu, rte_strerror(-result));
  return RYLE_OK;
}

static ryle_status start_port(dpdk_source *self, dpdk_port *port) {
  struct rte_eth_dev_info card;
  TRY(check(rte_eth_dev_info_get(port->id, &card), "describing a port"));
  TRY(configure_port(self, port, &card));
  int64_t fair = self->buffers / 8 / (self->port_count * self->queues_per_port);
  uint16_t rx = (uint16_t)rte_align32prevpow2((uint32_t)max64(min64(fair, RX_DESCRIPTORS), BURST));
  uint16_t tx = TX_DESCRIPTORS;
  TRY(check(rte_eth_dev_adjust_nb_rx_tx_desc(port->id, &rx, &tx), "sizing queues"));
  union rte_eth_rxseg parts[] = {
      {.split = {.mp = self->frames, .length = (uint16_t)self->split_bytes}},
      {.split = {.mp = self->payloads}}};
  struct rte_eth_rxconf split = card.default_rxconf;
  split.offloads = RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT | RTE_ETH_RX_OFFLOAD_SCATTER;
  split.rx_seg = parts;
  split.rx_nseg = COUNT_OF(parts);
  unsigned node = (unsigned)rte_eth_dev_socket_id(port->id);
  for (int queue = 0; queue < self->queues_per_port; queue++) {
    TRY(check(rte_eth_rx_queue_setup(port->id, (uint16_t)queue, rx, node,
                                     self->payloads ? &split : NULL,
                                     self->payloads ? NULL : self->frames),
              "making a queue"));
    TRY(check(rte_eth_tx_queue_setup(port->id, (uint16_t)queue, tx, node, NULL), "making a queue"));
    self->in_cards += rx;
  }
  TRY(check(rte_eth_macaddr_get(port->id, &port->mac), "reading a port's address"));
  rte_eth_allmulticast_enable(port->id);
  if (!port->filter.named) rte_eth_promiscuous_enable(port->id);
  return check(rte_eth_dev_start(port->id), "starting a port");
}

RYLE_API dpdk_opener ryle_dpdk_open;

ryle_status ryle_dpdk_open(const net_address *addresses, int64_t count,
                           const ryle_packet_config *config, ryle_packet_source *source) {
  TRY(check_range("the bytes of a frame that stay on the host", config->split_bytes, 0, 1024));
  TRY(start_environment(config->dpdk_arguments));
  dpdk_source *self =
      calloc(1, sizeof *self + (size_t)(count * config->threads) * sizeof *self->frames_out);
  if (!self) return OUT_OF_MEMORY();
  self->queues_per_port = config->threads;
  self->split_bytes = config->split_bytes;
  *source = (ryle_packet_source){.context = self,
                                 .queues = count * config->threads,
                                 .on_device = config->split_bytes,
                                 .receive = receive,
                                 .release = release,
                                 .settle = settle,
                                 .region = region,
                                 .overruns = overruns,
                                 .close = close_ports};
  for (int64_t i = 0; i < count; i++) TRY(find_port(self, &addresses[i]));
  TRY(make_pools(self, config->buffer_bytes));
  for (int64_t i = 0; i < count; i++) TRY(start_port(self, &self->ports[i]));
  return RYLE_OK;
}
