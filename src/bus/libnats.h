/* libnats, loaded only when it is wanted. Linking it would bring OpenSSL into every "earshot ctl". */
#pragma once

#include "base/problem.h"

#include <nats/nats.h>

#define LIBNATS_CALLS(X)                                                                                     \
	X(natsConnection_Close)                                                                              \
	X(natsConnection_Connect)                                                                            \
	X(natsConnection_Destroy)                                                                            \
	X(natsConnection_FlushTimeout)                                                                       \
	X(natsConnection_GetDiscoveredServers)                                                               \
	X(natsConnection_GetLastError)                                                                       \
	X(natsConnection_Publish)                                                                            \
	X(natsConnection_SubscribeSync)                                                                      \
	X(natsMsg_Destroy)                                                                                   \
	X(natsMsg_GetData)                                                                                   \
	X(natsMsg_GetDataLength)                                                                             \
	X(natsOptions_Create)                                                                                \
	X(natsOptions_Destroy)                                                                               \
	X(natsOptions_LoadCATrustedCertificates)                                                             \
	X(natsOptions_LoadCertificatesChain)                                                                 \
	X(natsOptions_SetAllowReconnect)                                                                     \
	X(natsOptions_SetErrorHandler)                                                                       \
	X(natsOptions_SetExpectedHostname)                                                                   \
	X(natsOptions_SetNKey)                                                                               \
	X(natsOptions_SetName)                                                                               \
	X(natsOptions_SetSecure)                                                                             \
	X(natsOptions_SetTimeout)                                                                            \
	X(natsOptions_SetToken)                                                                              \
	X(natsOptions_SetURL)                                                                                \
	X(natsOptions_SetUserCredentialsCallbacks)                                                           \
	X(natsOptions_SetUserInfo)                                                                           \
	X(natsOptions_SetWriteDeadline)                                                                      \
	X(natsStatus_GetText)                                                                                \
	X(natsSubscription_Destroy)                                                                          \
	X(natsSubscription_GetDropped)                                                                       \
	X(natsSubscription_NextMsg)                                                                          \
	X(natsSubscription_QueuedMsgs)                                                                       \
	X(natsSubscription_SetPendingLimits)                                                                 \
	X(nats_GetLastError)                                                                                 \
	X(nats_Sign)

#define LIBNATS_DECLARE(name) __typeof__(name) *(name);

extern struct libnats {
	LIBNATS_CALLS(LIBNATS_DECLARE)
} libnats;

/* Fills libnats, for good. Returns 0 or -ELIBACC. */
int libnats_load(struct problem *problem);
