#include "probes/net/capture.h"

#include "base/clock.h"
#include "base/report.h"

#include <errno.h>
#include <limits.h>
#include <linux/if_packet.h>
#include <pcap/pcap.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* The snapshot has room for headers and the longest DNS name. The buffer holds some 28,000 of them. */
enum { SNAPSHOT_SIZE = 512, BUFFER_SIZE = 16 << 20 };

#define SECONDS_MAX (INT64_C(1) << 32)

static int find_link(struct capture *capture)
{
	static const struct {
		int type;
		enum link link;
	} links[] = {
		{ DLT_EN10MB, LINK_ETHERNET },    { DLT_LINUX_SLL, LINK_COOKED },
		{ DLT_LINUX_SLL2, LINK_COOKED2 }, { DLT_RAW, LINK_RAW },
		{ DLT_IPV4, LINK_RAW },           { DLT_IPV6, LINK_RAW },
		{ DLT_NULL, LINK_NULL },          { DLT_LOOP, LINK_NULL },
	};
	const int type = pcap_datalink(capture->pcap);

	capture->fraction_ns =
		pcap_get_tstamp_precision(capture->pcap) == PCAP_TSTAMP_PRECISION_NANO ? 1 : NS_PER_US;
	for (size_t i = 0; i < COUNT_OF(links); i++) {
		if (links[i].type == type) {
			capture->link = links[i].link;
			return EXIT_DONE;
		}
	}
	return report_failure(
		"%s: its link type is %s; only Ethernet, Linux cooked, raw IP and null are read",
		capture->name, pcap_datalink_val_to_description_or_dlt(type));
}

static bool try_filter(struct capture *capture, const char *filter)
{
	struct bpf_program program;

	if (pcap_compile(capture->pcap, &program, filter, 1, PCAP_NETMASK_UNKNOWN))
		return false;

	const int error = pcap_setfilter(capture->pcap, &program);

	pcap_freecode(&program);
	return !error;
}

static int set_filter(struct capture *capture, const char *filter)
{
	if (try_filter(capture, filter))
		return EXIT_DONE;
	report("filter \"%s\": %s (see pcap-filter(7))", filter, pcap_geterr(capture->pcap));
	return EXIT_USAGE;
}

/* The kernel shows a loopback packet twice. libpcap skips the outgoing copy, but only once it has taken room
 * in the buffer, or been counted as dropped. So nothing is lost if this fails. */
static void skip_loopback_copies(struct capture *capture, const char *filter)
{
	char *both;

	/* Not by filter: libpcap runs that itself on the first packet, and on "lo" has no direction for it.
	 */
	if (!strcmp(capture->name, "lo"))
		setsockopt(capture->fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, &(int){ 1 }, sizeof(int));
	if (capture->link == LINK_COOKED2 &&
	    asprintf(&both, "(inbound or not ifindex 1) and (%s)", *filter ? filter : "len >= 0") >= 0) {
		try_filter(capture, both);
		free(both);
	}
}

static int report_activation(const struct capture *capture, int error)
{
	char program[PATH_MAX] = "";
	const char *detail = pcap_geterr(capture->pcap);

	if (error == PCAP_ERROR_PERM_DENIED)
		return report_failure(
			"capturing needs CAP_NET_RAW: use sudo, or once: sudo setcap cap_net_raw+ep %s",
			readlink("/proc/self/exe", program, sizeof(program) - 1) > 0 ? program
										     : "earshot-net");
	if (error == PCAP_ERROR_NO_SUCH_DEVICE)
		return report_failure("there is no interface %s: \"ip link\" lists them", capture->name);
	if (error == PCAP_ERROR_IFACE_NOT_UP)
		return report_failure("%s is down: ip link set %s up", capture->name, capture->name);
	return report_failure("cannot capture on %s: %s", capture->name,
	                      *detail ? detail : pcap_statustostr(error));
}

int capture_open_live(struct capture *capture, const char *interface, const char *filter)
{
	char why[PCAP_ERRBUF_SIZE];

	*capture = (struct capture){ .pcap = pcap_create(interface, why), .name = interface };
	if (!capture->pcap)
		return report_failure("cannot capture on %s: %s", interface, why);
	pcap_set_snaplen(capture->pcap, SNAPSHOT_SIZE);
	pcap_set_buffer_size(capture->pcap, BUFFER_SIZE);
	pcap_set_immediate_mode(capture->pcap, 1);
	pcap_set_tstamp_precision(capture->pcap, PCAP_TSTAMP_PRECISION_NANO);

	const int error = pcap_activate(capture->pcap);

	if (error < 0)
		return report_activation(capture, error);
	/* Only the second version names the interface, without which a forwarded packet is a retransmit. */
	if (pcap_datalink(capture->pcap) == DLT_LINUX_SLL)
		pcap_set_datalink(capture->pcap, DLT_LINUX_SLL2);
	if (pcap_setnonblock(capture->pcap, 1, why))
		return report_failure("cannot capture on %s: %s", interface, why);
	capture->fd = pcap_get_selectable_fd(capture->pcap);

	const int status = find_link(capture) ? EXIT_FAILED : set_filter(capture, filter);

	if (!status)
		skip_loopback_copies(capture, filter);
	return status;
}

int capture_open_file(struct capture *capture, FILE *file, const char *name, const char *filter)
{
	char why[PCAP_ERRBUF_SIZE];

	*capture = (struct capture){
		.pcap = pcap_fopen_offline_with_tstamp_precision(file, PCAP_TSTAMP_PRECISION_NANO, why),
		.name = name,
	};
	if (!capture->pcap) {
		fclose(file);
		return report_failure("cannot read %s as pcap or pcapng: %s", name, why);
	}
	return find_link(capture) ? EXIT_FAILED : set_filter(capture, filter);
}

int capture_next(struct capture *capture, struct raw_packet *raw)
{
	struct pcap_pkthdr *header;
	const u_char *bytes;
	const int result = pcap_next_ex(capture->pcap, &header, &bytes);

	if (result != 1)
		return result == PCAP_ERROR ? -EIO : 0;

	/* The classic format has 32 bits, which libpcap may read as negative from 2038. */
	const int64_t seconds = header->ts.tv_sec < 0 ? (uint32_t)header->ts.tv_sec : header->ts.tv_sec;
	const int64_t fraction_ns = header->ts.tv_usec * capture->fraction_ns;

	*raw = (struct raw_packet){ bytes, header->caplen, header->len,
		                    MIN(seconds, SECONDS_MAX) * NS_PER_S + CLAMP(fraction_ns, 0, NS_PER_S) };
	return 1;
}

int capture_report_failure(const struct capture *capture)
{
	return report_failure("%s: %s", capture->name, pcap_geterr(capture->pcap));
}

bool capture_report_drops(struct capture *capture)
{
	struct pcap_stat counts;

	if (pcap_stats(capture->pcap, &counts) || counts.ps_drop == capture->n_dropped)
		return false;
	report("the kernel dropped %u packets before they were heard: a narrower filter would help",
	       counts.ps_drop - capture->n_dropped);
	capture->n_dropped = counts.ps_drop;
	return true;
}

void capture_close(struct capture *capture)
{
	if (capture->pcap)
		pcap_close(capture->pcap);
	capture->pcap = NULL;
}
