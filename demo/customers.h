/* The service's traffic: 200 requests a second, at random, however the service is doing. */
#pragma once

#include "demo/service.h"

/* Starts the service with this handler, and gets the customers ready. */
void customers_meet(service_handler *handler);

/* Sends requests until the act ends. Each is a net.send. One that fails is sent again, as a net.retry. */
void customers_call(void);
