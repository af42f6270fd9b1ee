/* UDP sockets, a queue each.
 *
 * With GRO the kernel hands over many packets as one message. Each message scatters into buffers of
 * exactly one packet, so they arrive apart all the same, and no byte is copied again. */
#include "core/clock.h"
#include "net/sources/address.h"
#include "net/sources/pool.h"
#include "net/sources/sources.h"

#include <errno.h>
#include <linux/sock_diag.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_SOCKETS = 1024, MESSAGES = 64, STOCK = 512, MOST_SEGMENTS = 128 };
static const int KERNEL_BUFFER_BYTES = 64 << 20;

typedef union {
  struct cmsghdr aligned;
  char bytes[CMSG_SPACE(sizeof(int))];
} gro_note;

typedef struct {
  int socket;
  struct mmsghdr messages[MESSAGES];
  gro_note notes[MESSAGES];
  struct iovec pieces[STOCK];    /* [message][segment] */
  int empty[STOCK], empty_count; /* pieces whose buffer was given away */
  int arrived, message;          /* the messages of the latest call, and the one being given */
  int64_t offset;                /* in that one */
} udp_queue;

typedef struct {
  packet_pool pool;
  udp_queue *queues;
  int count, messages, segments;
  uint8_t scratch[1 << 16];
} udp_source;

static ryle_status cannot_receive(void) {
  if (errno == EAGAIN || errno == EINTR) return RYLE_OK;
  return FAIL(RYLE_IO_FAILED, "cannot receive packets: %s", strerror(errno));
}

static ryle_status receive_first(udp_source *self, const udp_queue *queue, ryle_packet *packets,
                                 int64_t most, int64_t *count) {
  while (*count < most && self->pool.carved < self->pool.bytes / 4) {
    ssize_t bytes = recv(queue->socket, self->scratch, sizeof self->scratch, MSG_DONTWAIT);
    if (bytes < 0) return cannot_receive();
    *count += pool_copy(&self->pool, self->scratch, bytes, bytes, &packets[*count]);
  }
  return RYLE_OK;
}

static ryle_status receive_messages(udp_source *self, udp_queue *queue) {
  void *buffers[STOCK];
  if (!pool_take(&self->pool, buffers, queue->empty_count)) {
    sleep_seconds(1e-3);
    return RYLE_OK;
  }
  for (int i = 0; i < queue->empty_count; i++) queue->pieces[queue->empty[i]].iov_base = buffers[i];
  for (int i = 0; i < queue->arrived; i++)
    queue->messages[i].msg_hdr.msg_controllen = sizeof(gro_note);
  int arrived = recvmmsg(queue->socket, queue->messages, (unsigned)self->messages,
                         MSG_WAITFORONE | MSG_TRUNC, NULL);
  queue->empty_count = queue->message = 0;
  queue->arrived = arrived < 0 ? 0 : arrived;
  return arrived < 0 ? cannot_receive() : RYLE_OK;
}

static int64_t segment_bytes(const struct mmsghdr *message) {
  const struct cmsghdr *note = CMSG_FIRSTHDR(&message->msg_hdr);
  int bytes = (int)message->msg_len;
  if (note && note->cmsg_level == SOL_UDP && note->cmsg_type == UDP_GRO)
    memcpy(&bytes, CMSG_DATA(note), sizeof bytes);
  return bytes;
}

/* A packet that did not land at the start of one buffer shows no header. */
static ryle_packet next_segment(const udp_source *self, udp_queue *queue) {
  const struct mmsghdr *message = &queue->messages[queue->message];
  int64_t bytes = min64(segment_bytes(message), message->msg_len - queue->offset);
  int64_t room = self->pool.packet_bytes, index = queue->offset / room;
  ryle_packet packet = {.bytes = (int32_t)bytes};
  if (bytes <= room && queue->offset % room == 0 && index < self->segments) {
    int used = queue->empty[queue->empty_count++] = queue->message * self->segments + (int)index;
    packet.header = packet.data = packet.handle = queue->pieces[used].iov_base;
    packet.header_bytes = packet.bytes;
  }
  queue->offset += bytes;
  if (queue->offset >= message->msg_len) {
    queue->message++;
    queue->offset = 0;
  }
  return packet;
}

static ryle_status receive(void *context, int64_t index, ryle_packet *packets, int64_t most,
                           int64_t *count) {
  udp_source *self = context;
  udp_queue *queue = &self->queues[index];
  *count = 0;
  if (!self->pool.packet_bytes) return receive_first(self, queue, packets, most, count);
  if (queue->message == queue->arrived) TRY(receive_messages(self, queue));
  while (*count < most && queue->message < queue->arrived)
    packets[(*count)++] = next_segment(self, queue);
  return RYLE_OK;
}

static bool set_option(int socket, int level, int name, int value) {
  return !setsockopt(socket, level, name, &value, sizeof value);
}

static int64_t settle(void *context, int64_t header_bytes, int64_t payload_bytes) {
  udp_source *self = context;
  int64_t buffers = pool_settle(&self->pool, header_bytes, payload_bytes);
  self->segments = (int)min64(divide_up(UINT16_MAX, self->pool.packet_bytes), MOST_SEGMENTS);
  int64_t stock = min64(STOCK, buffers / 8 / self->count);
  self->messages = (int)max64(min64(stock / self->segments, MESSAGES), 1);
  for (udp_queue *queue = self->queues; queue < self->queues + self->count; queue++) {
    set_option(queue->socket, SOL_UDP, UDP_GRO, 1); /* a kernel before 5.0 does without */
    queue->empty_count = self->messages * self->segments;
    for (int i = 0; i < queue->empty_count; i++) {
      queue->pieces[i].iov_len = (size_t)self->pool.packet_bytes;
      queue->empty[i] = i;
    }
    for (int i = 0; i < self->messages; i++)
      queue->messages[i].msg_hdr = (struct msghdr){.msg_iov = &queue->pieces[i * self->segments],
                                                   .msg_iovlen = (size_t)self->segments,
                                                   .msg_control = &queue->notes[i],
                                                   .msg_controllen = sizeof(gro_note)};
  }
  return buffers - self->count * self->messages * self->segments;
}

static int64_t overruns(void *context) {
  const udp_source *self = context;
  int64_t total = 0;
  for (int i = 0; i < self->count; i++) {
    uint32_t facts[SK_MEMINFO_VARS] = {0};
    getsockopt(self->queues[i].socket, SOL_SOCKET, SO_MEMINFO, facts, &(socklen_t){sizeof facts});
    total += facts[SK_MEMINFO_DROPS];
  }
  return total;
}

static void close_sockets(void *context) {
  udp_source *self = context;
  for (int i = 0; i < self->count; i++) close(self->queues[i].socket);
  pool_free(&self->pool);
  free(self->queues);
  free(self);
}

static ryle_status add_socket(udp_source *self, const ryle_packet_config *packets, const char *name,
                              struct sockaddr_in endpoint) {
  static const struct timeval PATIENCE = {.tv_usec = 10000};
  TRY(check_range("the number of sockets", self->count + 1, 1, MOST_SOCKETS));
  udp_queue *longer = realloc(self->queues, (size_t)(self->count + 1) * sizeof *longer);
  if (!longer) return OUT_OF_MEMORY();
  self->queues = longer;
  int made = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (made < 0)
    return FAIL(RYLE_IO_FAILED, "cannot make a socket for %s: %s", name, strerror(errno));
  self->queues[self->count++] = (udp_queue){.socket = made};
  if (!set_option(made, SOL_SOCKET, SO_RCVBUFFORCE, KERNEL_BUFFER_BYTES))
    set_option(made, SOL_SOCKET, SO_RCVBUF, KERNEL_BUFFER_BYTES); /* up to net.core.rmem_max */
  setsockopt(made, SOL_SOCKET, SO_RCVTIMEO, &PATIENCE, sizeof PATIENCE);
  if (IN_MULTICAST(ntohl(endpoint.sin_addr.s_addr))) {
    struct ip_mreqn group;
    TRY(find_interface(packets->interface, &group));
    group.imr_multiaddr = endpoint.sin_addr;
    set_option(made, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(made, IPPROTO_IP, IP_MULTICAST_ALL, 0); /* or another's join would let packets in */
    if (setsockopt(made, IPPROTO_IP, IP_ADD_MEMBERSHIP, &group, sizeof group))
      return FAIL(RYLE_IO_FAILED, "cannot join %s: %s", name, strerror(errno));
  } else if (packets->threads > 1) {
    set_option(made, SOL_SOCKET, SO_REUSEPORT, 1);
  }
  if (!bind(made, (const struct sockaddr *)&endpoint, sizeof endpoint)) return RYLE_OK;
  return FAIL(RYLE_IO_FAILED, "cannot listen on port %d of %s: %s", ntohs(endpoint.sin_port), name,
              strerror(errno));
}

/* Sockets that share a port would share it with another job's too, and each job would get some of
 * the senders. One that shares nothing shows that the port is free. */
static ryle_status check_port_is_free(udp_source *self, const char *name,
                                      struct sockaddr_in endpoint) {
  TRY(add_socket(self, &(ryle_packet_config){.threads = 1}, name, endpoint));
  close(self->queues[--self->count].socket);
  return RYLE_OK;
}

ryle_status open_sockets(const ryle_reader_config *config, const ryle_packet_config *packets,
                         ryle_packet_source *supply) {
  udp_source *self = calloc(1, sizeof *self);
  if (!self) return OUT_OF_MEMORY();
  *supply = (ryle_packet_source){.context = self,
                                 .receive = receive,
                                 .release = pool_release,
                                 .settle = settle,
                                 .region = pool_region,
                                 .overruns = overruns,
                                 .close = close_sockets};
  TRY(pool_init(&self->pool, packets->buffer_bytes, true));
  for (int64_t i = 0; i < config->path_count; i++) {
    net_address all;
    TRY(parse_address(config->paths[i], "udp", &all));
    /* Sockets that share a group would each get every packet. */
    int copies = IN_MULTICAST(all.address) ? 1 : (int)packets->threads;
    for (int k = 0; k < endpoint_count(&all) * copies; k++) {
      if (copies > 1 && k % copies == 0)
        TRY(check_port_is_free(self, all.text, endpoint_at(&all, k / copies)));
      TRY(add_socket(self, packets, all.text, endpoint_at(&all, k / copies)));
    }
  }
  supply->queues = self->count;
  return RYLE_OK;
}
