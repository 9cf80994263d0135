/* The differences between the two runs of one service that chance does not explain. */
#pragma once

#include "insight/compare/chance.h"
#include "insight/compare/pairs.h"

/* What holds for both runs as a whole. */
struct setting {
	const struct summary *before, *after;
	double z;          /* from chance_deviate() */
	bool is_fixed_job; /* they did the same work in different times */
};

struct finding {
	const struct pair *pair;
	struct change change;
	struct difference doublings; /* of the figure that tells it; infinite for a start or a stop */
};

typedef void findings_output(void *context, const struct finding *finding);

/* pairs are a service's and those of its parts. A median's finding comes just before its tail's. */
void findings_of_service(const struct setting *setting, const struct pair *pairs, size_t length,
                         findings_output *output, void *context);

/* Sets the source to that of a service: its only one, or all those of its program. */
void findings_name_service(struct change *change, const struct pair *service);
