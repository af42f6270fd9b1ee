#include "net/sources/pcap_file.h"

#include "core/error.h"
#include "core/integers.h"
#include "net/sources/ethernet.h"

bool is_pcap_magic(const uint8_t start[static 4]) {
  static const uint32_t magics[] = {0xa1b2c3d4, 0xa1b23c4d, 0x0a0d0d0a};
  for (int i = 0; i < COUNT_OF(magics); i++)
    if (big_32(start) == magics[i] || big_32(start) == __builtin_bswap32(magics[i])) return true;
  return false;
}

#ifdef RYLE_HAVE_PCAP
#include <pcap/pcap.h>

/* Where IP starts in a frame: -1 if it has none, and -2 if the link is of an unknown kind. */
static int64_t ip_offset(int link, const uint8_t *frame, int64_t count) {
  int64_t offset = link == DLT_LINUX_SLL ? 14 : ETHERNET_TYPE_AT;
  switch (link) {
  case DLT_RAW:
  case DLT_IPV4: return 0;
  case DLT_NULL:
  case DLT_LOOP: return 4;
  case DLT_LINUX_SLL2: return count >= 2 && big_16(frame) == TYPE_IPV4 ? 20 : -1;
  case DLT_LINUX_SLL:
  case DLT_EN10MB: return take_frame_type(frame, count, &offset) == TYPE_IPV4 ? offset : -1;
  default: return -2;
  }
}

ryle_status pcap_file_open(FILE *file, pcap_reader **opened) {
  char message[PCAP_ERRBUF_SIZE];
  *opened = pcap_fopen_offline(file, message);
  return *opened ? RYLE_OK : FAIL(RYLE_BAD_DATA, "%s", message);
}

void pcap_file_close(pcap_reader *self) { pcap_close(self); }

ryle_status pcap_file_next(pcap_reader *self, const char *name, byte_span *payload,
                           int64_t *bytes) {
  *payload = (byte_span){0};
  struct pcap_pkthdr *record;
  const uint8_t *frame;
  int outcome, link = pcap_datalink(self);
  while ((outcome = pcap_next_ex(self, &record, &frame)) == 1) {
    int64_t offset = ip_offset(link, frame, record->caplen);
    if (offset == -2)
      return FAIL(RYLE_UNSUPPORTED, "its link type is %d, not Ethernet, Linux cooked or raw IP",
                  link);
    udp_datagram found;
    if (offset < 0 || !find_datagram(frame, record->caplen, offset, &found)) continue;
    *payload = (byte_span){frame + found.offset, min64(record->caplen - found.offset, found.bytes)};
    *bytes = found.bytes;
    return RYLE_OK;
  }
  if (outcome != PCAP_ERROR) return RYLE_OK;
  if (ferror(pcap_file(self))) return FAIL(RYLE_IO_FAILED, "%s", pcap_geterr(self));
  ryle_warn("%s: the rest is left out: %s", name, pcap_geterr(self));
  return RYLE_OK;
}
#else
ryle_status pcap_file_open(FILE *file, pcap_reader **opened) {
  return FAIL(RYLE_UNSUPPORTED, "pcap files need libpcap, and Ryle was built without it");
}

void pcap_file_close(pcap_reader *self) {}

ryle_status pcap_file_next(pcap_reader *self, const char *name, byte_span *payload,
                           int64_t *bytes) {
  return pcap_file_open(NULL, NULL);
}
#endif
