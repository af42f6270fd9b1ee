#include "net/outlet.h"

#include "core/clock.h"
#include "net/sources/address.h"
#include "net/sources/ethernet.h"

#include <ryle/output.h>

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BATCH = 32, MOST_REORDERING = 1 << 16 };
enum { FRAME_HEADER_BYTES = ETHERNET_TYPE_AT + 2 + IPV4_BYTES + UDP_BYTES, PCAP_PORT = 4000 };

/* A sender that fell behind catches up by no more than this, so that no long burst follows. */
static const double MOST_ARREARS_SECONDS = 0.02;

typedef struct {
  uint8_t *bytes;
  int endpoint;
} held_packet;

struct outlet {
  const ryle_send_config *config;
  const dialect *headers;
  const packet_design *design;
  int64_t packet_bytes;
  uint64_t random;
  uint8_t *memory;
  held_packet *shuffled; /* packets that others may pass */
  int64_t shuffled_count;
  held_packet batch[BATCH];
  int batch_count;

  net_address targets;
  int *sockets, socket_count; /* one for each endpoint, so that each is a flow of its own */
  ryle_output *pcap;
  double packet_seconds, began, due;
  int64_t offered, sent, lost, duplicated;
};

/* SplitMix64, from 0 to below 1. */
static double draw(outlet *self) {
  uint64_t bits = self->random += UINT64_C(0x9e3779b97f4a7c15);
  bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
  return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

/* A frame from loopback to loopback. */
static ryle_status write_frame(outlet *self, const uint8_t *packet) {
  uint8_t frame[FRAME_HEADER_BYTES] = {[ETHERNET_TYPE_AT] = TYPE_IPV4 >> 8};
  uint8_t *ip = frame + ETHERNET_TYPE_AT + 2, *udp = ip + IPV4_BYTES;
  memcpy(ip, (uint8_t[]){0x45, [8] = 64, PROTOCOL_UDP, [12] = 127, 0, 0, 1, 127, 0, 0, 1},
         IPV4_BYTES);
  store_number(ip + 2, 2, true, IPV4_BYTES + UDP_BYTES + self->packet_bytes);
  unsigned sum = 0;
  for (int i = 0; i < IPV4_BYTES; i += 2) sum += big_16(ip + i);
  store_number(ip + 10, 2, true, 0xffff - sum % 0xffff);
  store_number(udp, 4, true, PCAP_PORT << 16 | PCAP_PORT);
  store_number(udp + 4, 2, true, UDP_BYTES + self->packet_bytes);
  struct timespec at = as_timespec((double)self->offered * self->packet_seconds);
  uint32_t bytes = (uint32_t)(sizeof frame + self->packet_bytes);
  const uint32_t record[] = {(uint32_t)at.tv_sec, (uint32_t)(at.tv_nsec / 1000), bytes, bytes};
  TRY(ryle_output_write(self->pcap, record, sizeof record));
  TRY(ryle_output_write(self->pcap, frame, sizeof frame));
  return ryle_output_write(self->pcap, packet, self->packet_bytes);
}

/* Sends the packets of the batch from `first` on that share its endpoint, and counts them. */
static ryle_status send_run(outlet *self, int first, int *count) {
  int endpoint = self->batch[first].endpoint, length = 0;
  struct sockaddr_in target = endpoint_at(&self->targets, endpoint);
  struct iovec pieces[BATCH];
  struct mmsghdr messages[BATCH];
  for (; first + length < self->batch_count && self->batch[first + length].endpoint == endpoint;
       length++) {
    pieces[length] = (struct iovec){self->batch[first + length].bytes, (size_t)self->packet_bytes};
    messages[length].msg_hdr = (struct msghdr){.msg_name = &target,
                                               .msg_namelen = sizeof target,
                                               .msg_iov = &pieces[length],
                                               .msg_iovlen = 1};
  }
  int sent = sendmmsg(self->sockets[endpoint], messages, (unsigned)length, 0);
  *count = sent < 0 ? 0 : sent;
  if (sent >= 0 || errno == EINTR) return RYLE_OK;
  return FAIL(RYLE_IO_FAILED, "cannot send to %s: %s", self->targets.text, strerror(errno));
}

ryle_status outlet_flush(outlet *self) {
  for (int done = 0, count = 1; done < self->batch_count; done += count)
    TRY(self->pcap ? write_frame(self, self->batch[done].bytes) : send_run(self, done, &count));
  self->sent += self->batch_count;
  self->batch_count = 0;
  return RYLE_OK;
}

/* Swaps buffers with the batch, so that nothing is copied. */
static ryle_status release_one(outlet *self, int64_t index) {
  held_packet *last = &self->shuffled[--self->shuffled_count],
              spare = self->batch[self->batch_count];
  self->batch[self->batch_count++] = self->shuffled[index];
  self->shuffled[index] = *last;
  *last = spare;
  return self->batch_count == BATCH ? outlet_flush(self) : RYLE_OK;
}

/* Packets leave in groups, each in a random order. */
static ryle_status release_group(outlet *self) {
  while (self->shuffled_count)
    TRY(release_one(self, (int64_t)(draw(self) * (double)self->shuffled_count)));
  return RYLE_OK;
}

static ryle_status keep_pace(outlet *self) {
  double now = clock_seconds();
  if (!self->offered++) self->began = self->due = now;
  if (self->pcap) return RYLE_OK;
  if (self->due - now > 1e-4) {
    TRY(outlet_flush(self));
    sleep_seconds(self->due - now);
  }
  self->due = fmax(self->due, now - MOST_ARREARS_SECONDS) + self->packet_seconds;
  return RYLE_OK;
}

ryle_status outlet_put(outlet *self, const packet_label *label, const void *payload) {
  const ryle_send_config *config = self->config;
  TRY(keep_pace(self));
  int64_t receiver = label->ids[RYLE_RECEIVER], among = receiver - config->first_lossy_receiver;
  bool lossy = among >= 0 && (!config->lossy_receivers || among < config->lossy_receivers);
  bool lost = (draw(self) < config->loss && lossy) || !payload;
  int copies = lost ? 0 : 1 + (draw(self) < config->duplication);
  self->lost += lost;
  self->duplicated += copies > 1;
  for (int copy = 0; copy < copies; copy++) {
    held_packet *packet = &self->shuffled[self->shuffled_count++];
    /* The inverse of portion_of, so that each rank of a team gets its own receivers. */
    packet->endpoint =
        (int)(((receiver + 1) * self->socket_count - 1) / self->design->input->shape.receivers);
    self->headers->format->write(self->headers, self->design, label, packet->bytes);
    memcpy(packet->bytes + label->header_bytes, payload, (size_t)label->payload_bytes);
    if (self->shuffled_count > config->reordering) TRY(release_group(self));
  }
  return RYLE_OK;
}

static ryle_status open_sockets_to(outlet *self, const char *address) {
  TRY(parse_address(address, "udp", &self->targets));
  struct ip_mreqn interface;
  TRY(find_interface(self->config->interface, &interface));
  self->sockets = calloc((size_t)endpoint_count(&self->targets), sizeof *self->sockets);
  if (!self->sockets) return OUT_OF_MEMORY();
  while (self->socket_count < endpoint_count(&self->targets)) {
    int made = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (made >= 0) self->sockets[self->socket_count++] = made;
    if (made < 0 || setsockopt(made, IPPROTO_IP, IP_MULTICAST_IF, &interface, sizeof interface))
      return FAIL(RYLE_IO_FAILED, "cannot make a socket for %s: %s", address, strerror(errno));
  }
  return RYLE_OK;
}

static ryle_status create_pcap(outlet *self, const char *path, bool replace) {
  static const struct {
    uint32_t magic;
    uint16_t version[2];
    uint32_t reserved[2], longest, link;
  } header = {0xa1b2c3d4, {2, 4}, {0, 0}, 1 << 17, 1};
  if (!ryle_path_has_extension(path, ".pcap"))
    return FAIL(RYLE_INVALID, "packets go to udp://[ADDRESS]:PORT or to a .pcap file, not to %s",
                path);
  TRY(ryle_output_create(path, replace, &self->pcap));
  return ryle_output_write(self->pcap, &header, sizeof header);
}

static ryle_status check_config(outlet *self) {
  const ryle_send_config *config = self->config;
  const packet_design *design = self->design;
  ryle_shape shape = design->input->shape;
  if (!(config->loss >= 0 && config->loss <= 1 && config->duplication >= 0 &&
        config->duplication <= 1))
    return FAIL(RYLE_INVALID, "the chances of loss and duplication must be from 0 to 1");
  TRY(check_range("the reordering", config->reordering, 0, MOST_REORDERING));
  TRY(check_range("the first lossy receiver", config->first_lossy_receiver, 0,
                  shape.receivers - 1));
  TRY(check_range("the lossy receivers", config->lossy_receivers, 0,
                  shape.receivers - config->first_lossy_receiver));
  if (!(config->speed >= 0 && config->bits_per_second >= 0) ||
      (config->speed && config->bits_per_second))
    return FAIL(RYLE_INVALID, "give a speed or a rate in bits, above 0, but not both");
  double rate = design->input->rate * (config->speed ? config->speed : 1);
  if (config->speed && !rate) return FAIL(RYLE_INVALID, "a speed needs the input's rate");
  int64_t lanes = shape.receivers * shape.channels / design->channels;
  if (rate) self->packet_seconds = (double)design->times / rate / (double)lanes;
  if (config->bits_per_second)
    self->packet_seconds = 8 * (double)self->packet_bytes / config->bits_per_second;
  return RYLE_OK;
}

ryle_status outlet_open(const char *path, bool replace, const ryle_send_config *config,
                        const dialect *headers, const packet_design *design, int64_t payload_bytes,
                        outlet **made) {
  outlet *self = *made = malloc(sizeof *self);
  if (!self) return OUT_OF_MEMORY();
  *self = (outlet){.config = config,
                   .headers = headers,
                   .design = design,
                   .packet_bytes = design->header_bytes + payload_bytes,
                   .random = config->seed};
  TRY(check_config(self));
  int64_t held = config->reordering + 1;
  self->memory = calloc((size_t)(held + BATCH), (size_t)self->packet_bytes);
  self->shuffled = calloc((size_t)held, sizeof *self->shuffled);
  if (!self->memory || !self->shuffled) return OUT_OF_MEMORY();
  for (int64_t i = 0; i < held + BATCH; i++)
    (i < held ? &self->shuffled[i] : &self->batch[i - held])->bytes =
        self->memory + i * self->packet_bytes;
  return has_scheme(path, "udp") ? open_sockets_to(self, path) : create_pcap(self, path, replace);
}

ryle_status outlet_close(outlet *self, ryle_status status, ryle_send_result *result) {
  if (!self) return status;
  if (status == RYLE_OK) status = release_group(self);
  if (status == RYLE_OK) status = outlet_flush(self);
  result->packet_bytes = self->packet_bytes;
  result->sent = self->sent;
  result->lost = self->lost;
  result->duplicated = self->duplicated;
  result->seconds = clock_seconds() - self->began;
  status = ryle_output_close(self->pcap, status);
  for (int i = 0; i < self->socket_count; i++) close(self->sockets[i]);
  free(self->sockets);
  free(self->shuffled);
  free(self->memory);
  free(self);
  return status;
}
