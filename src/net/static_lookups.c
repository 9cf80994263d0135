/* A static program must not load the host's name-service modules: they are built for the host's C library.
 * "files" and "dns" are part of ours. */
#include "base/macros.h"

#include <nss.h>
#include <stddef.h>

/* Nothing calls it, so Makefile.am names it to the linker. */
__attribute__((constructor)) void static_lookups_confine(void);

void static_lookups_confine(void)
{
	/* A packet filter can name any of these. */
	static const char *const others[] = { "ethers", "networks", "protocols", "services" };

	__nss_configure_lookup("hosts", "files dns");
	for (size_t i = 0; i < COUNT_OF(others); i++)
		__nss_configure_lookup(others[i], "files");
}
