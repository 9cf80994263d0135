#include "cli/common/web_options.h"

#include "base/report.h"
#include "net/address_option.h"

#include <string.h>

void web_options_add_host(struct web_settings *web, const struct options *options)
{
	if (strpbrk(options->value, "/*") || !*options_address(options, WEB_PORT).host)
		options_refuse(options, "--web-host takes a name, such as earshot.example.com, not \"%s\"",
		               options->value);
	if (web->n_hosts == WEB_HOSTS_MAX)
		options_refuse(options, "--web-host can be given at most %d times", WEB_HOSTS_MAX);
	web->hosts[web->n_hosts++] = options->value;
}

void web_options_print_links(const char *full, const char *look_only)
{
	report("listen, look and control: %s", full);
	report("listen and look only:     %s", look_only);
}
