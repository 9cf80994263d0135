/* A retry storm: the journal's disk fills, so orders fail, and customers.c retries each for ever. */
#include "base/macros.h"
#include "demo/customers.h"
#include "demo/scene.h"
#include "demo/store.h"

static void fill_disk(void)
{
	store_move_journal("/dev/full");
	customers_call();
}

static void begin(void)
{
	customers_meet(service_handle);
}

static const struct act acts[] = {
	{ 8, "A healthy service: net.send, db.query and fs.write.", customers_call },
	{ 8, "The disk is full. Failed orders come back for ever: net.retry climbs, and db.query with it.",
	  fill_disk },
};

const struct scene scene = { begin, acts, COUNT_OF(acts), service_stop };
