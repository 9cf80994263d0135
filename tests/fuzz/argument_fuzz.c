/* Any argument, read as an address, a network, a number or a list of probes, is sound or refused with a
 * cause. Nothing is looked up. */
#include "base/number.h"
#include "cli/run/probe_choice.h"
#include "net/allow.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *argument = strndup((const char *)data, size);
	struct problem problem[3] = { { "" } };
	struct allow allow = { 0 };
	struct address address;
	unsigned probes = 0;
	double number;

	assert(argument);
	if (address_parse(&address, argument, EVENTS_PORT, &problem[0]))
		assert(*problem[0].text);
	else
		assert(strstr(argument, address.host));
	if (allow_add(&allow, argument, &problem[1]))
		assert(*problem[1].text && !allow.length);
	else
		assert(allow.length == 1 && allow.network[0].n_bits >= 0 && allow.network[0].n_bits <= 128);
	if (probe_choice_parse(&probes, argument, &problem[2]))
		assert(*problem[2].text);
	else
		assert(probes < PROBE_BIT(N_PROBES));
	if (!number_parse((struct text){ (const char *)data, size }, &number))
		assert(isfinite(number));
	free(argument);
	return 0;
}
