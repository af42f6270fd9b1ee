/* Addresses as users type them: SCHEME://[ADDRESS[+MORE]][:PORT[-LAST]][/DEVICE]. */
#ifndef RYLE_NET_SOURCES_ADDRESS_H
#define RYLE_NET_SOURCES_ADDRESS_H

#include <ryle/status.h>

#include <netinet/in.h>

typedef struct {
  const char *text;
  bool named;         /* else the address is loopback */
  uint32_t address;   /* IPv4, in the host's byte order */
  int addresses;      /* consecutive ones */
  int port, ports;    /* both 0 if there is none */
  const char *device; /* within the text, or NULL */
} net_address;

bool has_scheme(const char *text, const char *scheme);
ryle_status parse_address(const char *text, const char *scheme, net_address *parsed);

/* Each address with each port. */
static inline int endpoint_count(const net_address *all) { return all->addresses * all->ports; }
struct sockaddr_in endpoint_at(const net_address *all, int index);

/* The interface for multicast, by its name or address. NULL is loopback. */
ryle_status find_interface(const char *name, struct ip_mreqn *interface);

#endif
