#include "web/page.h"

static const unsigned char page[] = {
#include "generated/web_page.inc"
};

struct text web_page(void)
{
	return (struct text){ (const char *)page, sizeof(page) };
}
