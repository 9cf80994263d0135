/* Packets from an interface or a file, through libpcap. Failures are reported here, and return EXIT_FAILED.
 */
#pragma once

#include "probes/net/packet.h"

#include <stdio.h>

struct capture {
	struct pcap *pcap;
	const char *name;
	enum link link;
	int fd;              /* readable when a live capture has a packet */
	unsigned n_dropped;  /* as last asked */
	int64_t fraction_ns; /* the unit of a timestamp's second part */
};

/* An empty filter passes everything, and a wrong one returns EXIT_USAGE. Close it even if these fail. */
int capture_open_live(struct capture *capture, const char *interface, const char *filter);
int capture_open_file(struct capture *capture, FILE *file, const char *name,
                      const char *filter); /* takes file */

/* Returns 1 with a packet that is valid until the next call, 0 if there is none, or -EIO. Its time is the
 * capturing host's wall clock, and the difference of any two fits an int64_t. */
int capture_next(struct capture *capture, struct raw_packet *raw);

/* Says why capture_next() failed. */
int capture_report_failure(const struct capture *capture);

/* Says how many packets the kernel has had no room for since the last call. Returns whether there were any.
 */
bool capture_report_drops(struct capture *capture);

void capture_close(struct capture *capture);
