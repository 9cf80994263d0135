#include "net/address_option.h"

struct address options_address(const struct options *options, uint16_t default_port)
{
	struct address address;
	struct problem problem;

	if (address_parse(&address, options->value, default_port, &problem))
		options_refuse(options, "--%s: %s", options->spec->name, problem.text);
	return address;
}
