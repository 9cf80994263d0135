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

void web_options_take_address(struct options *options)
{
	char *const *words = options_following(options);
	const char *word = words[0];

	if (options->value || !word || *word == '-' || strchr(word, '/'))
		return;
	if (!word[strspn(word, "0123456789.")] || strchr(word, ':') || !strcmp(word, "localhost") ||
	    (words[1] && !strcmp(words[1], "--")))
		options_take_following(options);
}

void web_options_print_links(const char *full, const char *look_only)
{
	report("listen, look and control: %s", full);
	report("listen and look only:     %s", look_only);
}
