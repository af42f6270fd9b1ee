/* Packets as the input of a reader, and so of every job. Part of libryle-io.
 *
 * Threads read the headers and file each packet by its time. Payloads stay where they landed until
 * a block is gathered. A missing packet is flagged, so time never slips. */
#ifndef RYLE_PACKETS_H
#define RYLE_PACKETS_H

#include <ryle/time.h>

/* An unsigned number in a header. Without bytes, there is no such field. */
typedef struct {
  int32_t offset, bytes; /* up to 8 bytes */
  int32_t shift, bits;   /* of the number within those; 0 bits is all the rest */
  bool big_endian;
} ryle_header_field;

/* A header of fixed length, for the format "custom". */
typedef struct {
  size_t size;
  int64_t bytes;
  ryle_header_field time; /* it may wrap round */
  ryle_header_field receiver, pol;
  ryle_header_field channel; /* a packet's first channel, or the index of its group of channels */
} ryle_header;

/* Reads "bytes=16,time=0:8:big,receiver=8:2,channel=10:2:4-15": a field is its offset and bytes,
 * and optionally "big" or "little" (the default) and a range of bits. */
RYLE_API ryle_status ryle_header_parse(const char *text, ryle_header *header);

/* As ryle_time_parse, for the `epoch` of packets, but it also takes dates before 1972. Counters
 * from those skip leap seconds, as Unix time does. */
RYLE_API ryle_status ryle_epoch_parse(const char *text, ryle_time *epoch);

/* Totals since the reader was opened. In the end, received = used + late + duplicate + malformed +
 * wild + ignored + dropped. */
typedef struct {
  size_t size;
  int64_t received, bytes;
  int64_t used;
  int64_t missing;   /* places in the stream for which no packet came in time */
  int64_t late;      /* behind the reorder window */
  int64_t duplicate; /* of a packet in that window */
  int64_t malformed; /* of another format or size, or marked invalid by the sender */
  int64_t wild;      /* with a time far ahead, or between those of the others */
  int64_t ignored;   /* outside the selection, or without samples */
  int64_t dropped;   /* because the job was too slow */
  int64_t dropped_blocks;
  int64_t overruns; /* never received: the kernel or the network card had no room */
  int64_t restarts;
  double fill; /* the share of the buffer that waits for the job */
} ryle_packet_counters;

/* Called about ten times a second, on the thread that opens or reads, and once at the end.
 * Returning false ends the stream after what has arrived. */
typedef bool ryle_packet_monitor(void *context, const ryle_packet_counters *counters);

/* One UDP payload. */
typedef struct {
  const void *header; /* host memory, with the first header_bytes of the packet */
  const void *data;   /* the whole packet, where the job's device reads it; often the same */
  void *handle;       /* the source's own */
  int32_t header_bytes, bytes;
} ryle_packet;

/* Where packets come from. Ryle has sources for UDP, files and DPDK; fill this in for any other.
 * Calls for one queue never overlap, but different queues run on threads of their own. */
typedef struct {
  size_t size;
  void *context;
  int64_t queues;
  bool can_wait;  /* as a file can: a slow job then slows the source, and nothing is dropped */
  bool on_device; /* `data` is memory of the job's CUDA device */
  /* Gives up to `most` packets, which is 64 or more, having waited for at most about 10 ms. A count
   * of -1 ends the queue. */
  ryle_status (*receive)(void *context, int64_t queue, ryle_packet *packets, int64_t most,
                         int64_t *count);
  /* Takes back the buffers of packets that this queue gave. Optional. */
  void (*release)(void *context, int64_t queue, void *const *handles, int64_t count);
  /* Called once, between receives, when the size of the packets is known. It returns how many may
   * be out at a time. Until then, a quarter of buffer_bytes may be out. */
  int64_t (*settle)(void *context, int64_t header_bytes, int64_t payload_bytes);
  /* Host memory that packets lie in, which is pinned for a GPU: false past the last. Optional. */
  bool (*region)(void *context, int64_t index, void **memory, int64_t *bytes);
  int64_t (*overruns)(void *context); /* optional, and called from any thread */
  void (*close)(void *context);       /* optional; also called if the reader fails to open */
} ryle_packet_source;

/* Goes with a ryle_reader_config, whose paths are then
 *
 *   udp://[ADDRESS[+MORE]]:PORT[-LAST]   sockets, on loopback unless an address is named
 *   dpdk://[ADDRESS][:PORT][/DEVICE]     a DPDK port, by its number or name
 *   files                                pcap, pcapng, or packets one after another
 *
 * and whose type, order and axes describe a payload. */
typedef struct {
  size_t size;
  const char *format; /* "vdif", "spead", "lofar" or "custom"; default: told by the packets */
  const ryle_header *header; /* makes the format "custom" */
  /* The ids of the receivers, in their order. Default: those in the first packets, rising. If
   * later packets show that an id was missed and labels have moved, reads give RYLE_MISLABELLED. */
  const int64_t *receiver_ids;
  int64_t receiver_count;
  /* SPEAD and custom: what the time field gains from one packet of a receiver to its next (default:
   * told by the first packets), and the moment at which it was 0. */
  int64_t time_step;
  ryle_time epoch;

  double reorder_seconds; /* by which a packet may trail the latest; default 50 ms, if that fits */
  double timeout_seconds; /* of silence, which end the stream; default: none */
  int64_t buffer_bytes;   /* for packets that wait; default 256 MiB */
  int64_t threads;        /* for each unicast UDP port or DPDK port; default 1 */
  const char *interface;  /* the address or name of the one that joins multicast groups */
  const char *dpdk_arguments; /* for its environment layer, with spaces between */
  /* DPDK: this much of each frame, its headers, lands in host memory, and the payload in that of
   * the first gpudev device. Default: all in host memory. */
  int64_t split_bytes;

  const ryle_packet_source *source; /* instead of the paths */
  ryle_packet_monitor *monitor;
  void *context;

  /* The same as receiver_ids, for the packets' channel ids. Where those are the numbers of
   * channels, list every channel of the band, or the first of each packet or heap. */
  const int64_t *channel_ids;
  int64_t channel_count;
} ryle_packet_config;

#endif
