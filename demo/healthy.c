/* The service with nothing wrong: the sound that the faults depart from. */
#include "base/macros.h"
#include "demo/customers.h"
#include "demo/scene.h"

static void begin(void)
{
	customers_meet(service_handle);
}

static const struct act acts[] = {
	{ 8, "200 requests a second (net.send), a db.query for each, and an fs.write for each order.",
	  customers_call },
	{ 8, "Nothing goes wrong. The detail is random, but pitch and colour hold still.", customers_call },
};

const struct scene scene = { begin, acts, COUNT_OF(acts), service_stop };
