#include "wire/composer.h"

#include "base/clock.h"
#include "base/macros.h"
#include "wire/quality.h"

#include <errno.h>

enum { TICK, STDOUT_WRITE, STDERR_WRITE, FS_READ, FS_WRITE, LOG, LOG_COUNTS };

static const char *const types[] = { "test.tick", "stdout.write", "stderr.write", "fs.read", "fs.write" };

static const struct {
	const char *type;
	float quality;
} levels[COMPOSER_LEVELS] = {
	{ "log.error", 0.8F }, { "log.warn", 0.6F },  { "log.info", 0.4F },
	{ "log.debug", 0.2F }, { "log.trace", 0.1F },
};

static void set_level(struct composer_events *events, uint32_t level)
{
	events->type = levels[level].type;
	events->quality = levels[level].quality;
}

static void read_log_counts(struct composer_packet *packet)
{
	const uint64_t seconds = bincode_read_u64(&packet->reader);
	const uint64_t span_ns = MIN(seconds, UINT32_MAX) * NS_PER_S + bincode_read_u32(&packet->reader);

	packet->latest.span_ns = (uint32_t)MIN(span_ns, UINT32_MAX);
	for (int level = 0; level < COMPOSER_LEVELS; level++)
		packet->counts[level] = bincode_read_u32(&packet->reader);
	packet->n_levels_left = COMPOSER_LEVELS;
}

static void read_kind(struct composer_packet *packet)
{
	struct composer_events *events = &packet->latest;
	const uint32_t kind = bincode_read_u32(&packet->reader);

	*events = (struct composer_events){ .type = kind < LOG ? types[kind] : NULL,
		                            .count = 1,
		                            .quality = 0.5F };
	if (kind == STDOUT_WRITE || kind == STDERR_WRITE) {
		events->has_size = true;
		events->size = bincode_read_u64(&packet->reader);
		events->quality = quality_of_size((double)events->size);
	} else if (kind == LOG) {
		const uint32_t level = bincode_read_u32(&packet->reader);

		packet->reader.failed |= level >= COMPOSER_LEVELS;
		set_level(events, level % COMPOSER_LEVELS);
	} else if (kind == LOG_COUNTS) {
		read_log_counts(packet);
	}
	packet->reader.failed |= kind > LOG_COUNTS;
}

static void read_time(struct composer_packet *packet)
{
	const uint8_t is_some = bincode_read_u8(&packet->reader);

	packet->reader.failed |= is_some > 1;
	packet->latest.has_time = is_some;
	if (is_some) {
		packet->latest.time_ns = bincode_read_u64(&packet->reader) * NS_PER_S;
		packet->latest.time_ns += bincode_read_u32(&packet->reader);
	}
}

bool composer_next(struct composer_packet *packet, struct composer_events *events)
{
	if (!packet->n_levels_left) {
		if (!packet->n_left || packet->reader.failed)
			return false;
		packet->n_left--;
		read_kind(packet);
		read_time(packet);
	}
	*events = packet->latest;
	if (packet->n_levels_left) {
		const int level = COMPOSER_LEVELS - packet->n_levels_left--;

		set_level(events, (uint32_t)level);
		events->count = packet->counts[level];
	}
	return !packet->reader.failed;
}

int composer_decode(struct composer_packet *packet, const uint8_t *datagram, size_t size)
{
	*packet = (struct composer_packet){ .reader = { datagram, size, false } };
	packet->n_left = bincode_read_u64(&packet->reader);

	struct composer_packet trial = *packet;
	struct composer_events events;

	while (composer_next(&trial, &events))
		continue;
	return trial.reader.failed ? -EBADMSG : 0;
}
