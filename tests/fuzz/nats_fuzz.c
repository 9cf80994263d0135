/* Any bytes are a source with a safe subject, and are a URL and a subject or are refused with a cause. */
#include "bus/bus.h"

#include <assert.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_url(const char *url)
{
	struct problem problem = { "" };
	struct bus_nodes nodes;

	if (bus_nodes_parse(&nodes, url, &problem)) {
		assert(*problem.text);
		return;
	}
	for (size_t i = 0; i < nodes.length; i++) {
		char node[BUS_NODE_TEXT_SIZE];
		struct bus_nodes again;

		assert(!strpbrk(bus_node_format(&nodes.address[i], node), "@/, \r\n"));
		assert(!bus_nodes_parse(&again, node, &problem));
		assert(!strcmp(again.address[0].host, nodes.address[i].host));
		assert(again.address[0].port == nodes.address[i].port);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *string = strndup((const char *)data, size);
	char subject[BUS_SUBJECT_SIZE];
	struct problem problem;

	assert(string);
	bus_subject_of((struct text){ (const char *)data, size }, subject);
	assert(!strpbrk(subject, "*> \t\r\n") && !bus_check_subject(subject, &problem));
	assert(bus_check_subject(string, &problem) || !strpbrk(string, " \t\r\n"));
	check_url(string);
	free(string);
	return 0;
}
