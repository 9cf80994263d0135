/* The small service that the fault gallery shares. Customers send requests over loopback UDP, and a few
 * workers answer them from a store. A scene supplies the handler, which is where its bug lives. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct request {
	double made_at; /* by scene_now() */
	uint32_t first_row, n_rows;
	bool is_order; /* about one in sixteen: it is written to the journal */
};

/* [worker] Returns false to send the request back as failed. */
typedef bool service_handler(const struct request *request);

/* [worker] The handler with no bug: reads the rows, and journals an order. */
bool service_handle(const struct request *request);

/* Opens the store and starts the workers. Returns the customers' socket, which stays the service's. */
int service_start(service_handler *handler);
void service_stop(void);
