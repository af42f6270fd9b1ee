#include "net/sources/address.h"

#include "core/error.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_ENDPOINTS = 1024 };

bool has_scheme(const char *text, const char *scheme) {
  size_t length = strlen(scheme);
  return text && !strncasecmp(text, scheme, length) && text[length] == ':';
}

/* Takes `mark` and a number, if the text goes on with that mark. */
static bool take_number(const char **text, char mark, long least, long most, int *number) {
  if (**text != mark) return true;
  if (!isdigit((unsigned char)(*text)[1])) return false;
  char *end;
  long value = strtol(*text + 1, &end, 10);
  *text = end;
  *number = (int)value;
  return value >= least && value <= most;
}

static bool take_host(const char **text, net_address *parsed) {
  int length = (int)strcspn(*text, "+:/");
  char host[INET_ADDRSTRLEN + 1];
  snprintf(host, sizeof host, "%.*s", length, *text);
  *text += length;
  struct in_addr address = {htonl(INADDR_LOOPBACK)};
  parsed->named = length > 0;
  if (length && strcasecmp(host, "localhost") != 0 && inet_pton(AF_INET, host, &address) != 1)
    return false;
  parsed->address = ntohl(address.s_addr);
  return true;
}

ryle_status parse_address(const char *text, const char *scheme, net_address *parsed) {
  *parsed = (net_address){.text = text};
  const char *rest = text + strlen(scheme); /* at the colon, so that udp:4000 works too */
  bool udp = !strcmp(scheme, "udp"), slashes = !strncmp(rest, "://", 3);
  if (slashes) rest += 3;
  int more = 0, last = 0;
  bool sound = take_host(&rest, parsed) && take_number(&rest, '+', 0, MOST_ENDPOINTS - 1, &more) &&
               take_number(&rest, ':', 1, UINT16_MAX, &parsed->port) &&
               take_number(&rest, '-', parsed->port, parsed->port ? UINT16_MAX : -1, &last);
  if (sound && !udp && *rest == '/' && rest[1]) parsed->device = rest + 1;
  if (!sound || (*rest && !parsed->device) || (udp && !parsed->port))
    return FAIL(RYLE_INVALID,
                "%s must be %s, with an IPv4 address in numbers and a port up to 65535", text,
                udp ? "udp://[ADDRESS[+MORE]]:PORT[-LAST]" : "dpdk://[ADDRESS][:PORT][/DEVICE]");
  parsed->addresses = 1 + more;
  parsed->ports = last ? last - parsed->port + 1 : parsed->port > 0;
  if (endpoint_count(parsed) <= MOST_ENDPOINTS) return RYLE_OK;
  return FAIL(RYLE_INVALID, "%s names more than %d sockets", text, MOST_ENDPOINTS);
}

struct sockaddr_in endpoint_at(const net_address *all, int index) {
  return (struct sockaddr_in){.sin_family = AF_INET,
                              .sin_port = htons((uint16_t)(all->port + index % all->ports)),
                              .sin_addr = {htonl(all->address + (uint32_t)(index / all->ports))}};
}

ryle_status find_interface(const char *name, struct ip_mreqn *interface) {
  *interface = (struct ip_mreqn){0};
  if (inet_pton(AF_INET, name ? name : "127.0.0.1", &interface->imr_address) == 1) return RYLE_OK;
  interface->imr_ifindex = (int)if_nametoindex(name);
  return interface->imr_ifindex ? RYLE_OK
                                : FAIL(RYLE_INVALID, "there is no interface \"%s\"", name);
}
