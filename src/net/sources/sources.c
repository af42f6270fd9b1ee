#include "net/sources/sources.h"

#include "core/module.h"
#include "net/modules/dpdk.h"
#include "net/sources/address.h"

#include <stdlib.h>

bool wants_packets(const ryle_reader_config *config) {
  ryle_packet_config packets = {0};
  if (config->packets && (take_struct("packets", config->packets, &packets, sizeof packets) ||
                          packets.format || packets.header || packets.source))
    return true;
  const char *path = config->paths && config->path_count > 0 ? config->paths[0] : NULL;
  return path &&
         (has_scheme(path, "udp") || has_scheme(path, "dpdk") ||
          ryle_path_has_extension(path, ".pcap") || ryle_path_has_extension(path, ".pcapng"));
}

static ryle_status open_dpdk(const ryle_reader_config *config, const ryle_packet_config *packets,
                             ryle_packet_source *supply) {
  TRY(check_range("the number of DPDK ports", config->path_count, 1, DPDK_MOST_PORTS));
  net_address addresses[DPDK_MOST_PORTS];
  for (int64_t i = 0; i < config->path_count; i++)
    TRY(parse_address(config->paths[i], "dpdk", &addresses[i]));
  dpdk_opener *open_ports;
  TRY(module_find("dpdk", "DPDK", "ryle_dpdk_open", (void **)&open_ports));
  return open_ports(addresses, config->path_count, packets, supply);
}

ryle_status open_source(const ryle_reader_config *config, const ryle_packet_config *packets,
                        const dialect *dialects, ryle_packet_source *supply) {
  bool udp = has_scheme(config->paths[0], "udp"), dpdk = has_scheme(config->paths[0], "dpdk");
  for (int64_t i = 1; i < config->path_count; i++)
    if (has_scheme(config->paths[i], "udp") != udp || has_scheme(config->paths[i], "dpdk") != dpdk)
      return FAIL(RYLE_INVALID, "%s and %s are different kinds of source", config->paths[0],
                  config->paths[i]);
  if (dpdk) return open_dpdk(config, packets, supply);
  if (packets->dpdk_arguments || packets->split_bytes)
    return FAIL(RYLE_INVALID, "`dpdk_arguments` and `split_bytes` are for a dpdk:// source");
  return udp ? open_sockets(config, packets, supply)
             : open_packet_files(config, packets, dialects, supply);
}
