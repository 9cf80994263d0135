#include "probes/relay/proxy.h"

#include "base/random.h"
#include "wire/encoder.h"

/* A second, and enough that two turns of half a second fit although neither is punctual. */
#define SILENCE_MAX_NS (1010 * NS_PER_MS)
/* A source that returns before the server has given it up must be the same sender. */
#define LINGER_NS (LIVENESS_RELAY_NS + LIVENESS_LOST_NS + NS_PER_S)

/* Half the range of sequence numbers would look like a step back. */
enum { SKIP_MAX = 1 << 30 };

_Static_assert(WIRE_ENCODER_CAPACITY_MIN + WIRE_PATH_SIZE_MAX <= WIRE_DATAGRAM_REMOTE_MAX, "any run fits");

void proxy_init(struct proxy *proxy, struct proxy_shared *shared, struct text source, uint64_t sender,
                int64_t now_ns)
{
	*proxy = (struct proxy){
		.shared = shared,
		.source = source,
		.sender = sender,
		.summary.pool = &shared->pool,
		.heard_ns = now_ns,
		.loss.since_ns = now_ns,
	};
}

void proxy_clear(struct proxy *proxy)
{
	while (proxy->group.length)
		inputs_retire(proxy->shared->inputs, LIST_FIRST(&proxy->group.members));
	summary_clear(&proxy->summary);
}

void proxy_set_missing(struct proxy *proxy, struct input *input, uint32_t number, uint64_t n_missing)
{
	const bool has_recent = input->gap_period_ns == proxy->loss.since_ns;

	if (n_missing > proxy->loss.n_missing) {
		const uint64_t n_new = n_missing - proxy->loss.n_missing;

		if (!has_recent)
			input->first_gap = number - (uint32_t)n_new;
		input->gap_period_ns = proxy->loss.since_ns;
		proxy->loss.n_recent += n_new;
	} else if (n_missing < proxy->loss.n_missing && has_recent &&
	           number - input->first_gap <= INT32_MAX) {
		proxy->loss.n_recent -= proxy->loss.n_recent != 0;
	}
	proxy->loss.n_missing = n_missing;
}

static void hear_input(struct proxy *proxy, struct input *input, const struct wire_batch *batch,
                       int64_t now_ns)
{
	/* What a goodbye overtook does not bring its sender back. */
	if (input->has_left && batch->start_ns <= input->goodbye_ns)
		return;
	if (input->has_left)
		input->liveness = (struct liveness){ 0 };
	liveness_hear(&input->liveness, now_ns, !batch->n_events && !batch->goodbye);
	input->has_left = batch->goodbye;
	if (batch->goodbye) {
		input->goodbye_ns = batch->start_ns;
		proxy->is_abandoned &= !input->liveness.is_lasting && !batch->is_for_source;
		if (batch->is_for_source)
			proxy->ended_ns = now_ns;
		inputs_retire(proxy->shared->inputs, input);
		return;
	}
	proxy->has_lasting |= input->liveness.is_lasting;
	inputs_join(proxy->shared->inputs, input, &proxy->group);
	if (!input->group)
		proxy->untracked_until_ns = now_ns + LIVENESS_RELAY_NS;
}

void proxy_hear(struct proxy *proxy, struct input *input, const struct wire_batch *batch, int64_t now_ns)
{
	proxy->heard_ns = now_ns;
	if (input)
		hear_input(proxy, input, batch, now_ns);
	else
		proxy->untracked_until_ns = now_ns + LIVENESS_RELAY_NS;
}

void proxy_add(struct proxy *proxy, const struct wire_run *run, uint32_t span_ns, int64_t now_ns)
{
	struct relay_counts *counts = &proxy->shared->counts;

	counts->received = saturating_add(counts->received, run->count);
	if (summary_add(&proxy->summary, run, span_ns, now_ns) == SUMMARY_RENAMED)
		counts->renamed = saturating_add(counts->renamed, run->count);
}

static void begin(struct proxy *proxy, struct wire_encoder *encoder, uint32_t span_ns, int64_t now_ns,
                  bool goodbye)
{
	const struct wire_batch batch = {
		.sender = proxy->sender,
		.sequence = proxy->sequence,
		.source = proxy->source,
		.start_ns = (uint64_t)(now_ns - span_ns),
		.span_ns = span_ns,
		.goodbye = goodbye,
	};

	wire_encoder_init(encoder, proxy->shared->datagram, proxy->shared->output.capacity, &batch);
	proxy->shared->path = upstream_path(&proxy->upstream, proxy->shared->relay_id, now_ns);
	wire_encoder_set_path(encoder, &proxy->shared->path);
}

static void end(struct proxy *proxy, struct wire_encoder *encoder, int64_t now_ns)
{
	const struct relay_output *to = &proxy->shared->output;

	to->send(to->context, proxy->source, encoder->start, wire_encoder_finish(encoder));
	proxy->sequence++;
	proxy->sent_ns = now_ns;
	proxy->has_sent = true;
}

static void send_no_runs(struct proxy *proxy, int64_t now_ns, bool goodbye)
{
	struct wire_encoder encoder;

	if (proxy->is_muted)
		return;
	begin(proxy, &encoder, 0, now_ns, goodbye);
	end(proxy, &encoder, now_ns);
}

/* Sends the entries that came in spans from shortest_ns to span_ns, as a span of that length that ends now.
 * Returns the longest span of any entry. */
static uint32_t send_entries(struct proxy *proxy, uint32_t shortest_ns, uint32_t span_ns, int64_t now_ns)
{
	struct relay_counts *counts = &proxy->shared->counts;
	struct wire_encoder encoder;
	uint32_t longest_ns = 0;

	begin(proxy, &encoder, span_ns, now_ns, false);
	for (const struct summary_entry *entry = proxy->summary.first; entry; entry = entry->next) {
		longest_ns = MAX(longest_ns, entry->span_ns);
		if (!entry->sum.count || entry->span_ns < shortest_ns)
			continue;
		if (!shortest_ns && entry->span_ns > 3 * proxy->shared->interval_ns / 2)
			continue;

		struct wire_run run = summary_entry_run(entry);
		const int64_t offset_ns = entry->time_ns - (now_ns - span_ns);
		const struct wire_tick tick = { (uint32_t)CLAMP(offset_ns, 0, span_ns - 1), run.peak };

		/* A lone event keeps its time, so that a slow pulse stays one. */
		run.n_ticks = run.count == 1 && offset_ns > -(int64_t)span_ns / 8;
		if (wire_encoder_add(&encoder, &run, &tick)) {
			end(proxy, &encoder, now_ns);
			begin(proxy, &encoder, span_ns, now_ns, false);
			wire_encoder_add(&encoder, &run, &tick);
		}
		counts->forwarded = saturating_add(counts->forwarded, run.count);
	}
	if (encoder.n_runs)
		end(proxy, &encoder, now_ns);
	return longest_ns;
}

/* Events that came in spans well over the interval keep their span, or a steady stream would come out in
 * pulses. */
static void send_summary(struct proxy *proxy, int64_t now_ns)
{
	const int64_t interval_ns = proxy->shared->interval_ns;
	const int64_t elapsed_ns = proxy->turn_ns ? now_ns - proxy->turn_ns : interval_ns;
	const uint32_t long_ns = (uint32_t)(3 * interval_ns / 2) + 1;
	const uint32_t longest_ns =
		send_entries(proxy, 0, (uint32_t)CLAMP(elapsed_ns, 1, 2 * interval_ns), now_ns);

	if (longest_ns >= long_ns)
		send_entries(proxy, long_ns, longest_ns, now_ns);
	summary_empty(&proxy->summary, now_ns);
	proxy->turn_ns = now_ns;
}

/* Skips a sequence number for each datagram that is lost, so that the next hop counts it. */
static void pass_on_loss(struct proxy *proxy, uint64_t n_lost, int64_t now_ns)
{
	if (n_lost > proxy->loss.n_passed_on) {
		const uint64_t n_new = n_lost - proxy->loss.n_passed_on;

		/* A gap shows only between two numbers. */
		if (!proxy->has_sent)
			send_no_runs(proxy, now_ns, false);
		proxy->sequence += (uint32_t)MIN(n_new, SKIP_MAX);
		proxy->shared->counts.lost = saturating_add(proxy->shared->counts.lost, n_new);
		proxy->shared->n_lost_while_muted += proxy->is_muted ? n_new : 0;
		proxy->loss.n_passed_on = n_lost;
	}
	proxy->loss.n_recent = 0;
	proxy->loss.since_ns = now_ns;
}

static void settle_loss(struct proxy *proxy, int64_t now_ns)
{
	if (now_ns - proxy->heard_ns >= PROXY_REORDER_NS)
		pass_on_loss(proxy, proxy->loss.n_missing, now_ns);
	else if (now_ns - proxy->loss.since_ns >= PROXY_REORDER_NS)
		pass_on_loss(proxy, proxy->loss.n_missing - MIN(proxy->loss.n_recent, proxy->loss.n_missing),
		             now_ns);
}

/* Retires the inputs that have fallen silent. Returns whether any sender is left. */
static bool retire_silent_inputs(struct proxy *proxy, int64_t now_ns)
{
	for (struct input *input = LIST_FIRST(&proxy->group.members), *next; input; input = next) {
		next = LIST_NEXT(input, in_group);
		if (now_ns - input->liveness.last_ns > LIVENESS_RELAY_NS) {
			proxy->is_abandoned |=
				input->liveness.is_lasting && input->liveness.last_ns > proxy->ended_ns;
			inputs_retire(proxy->shared->inputs, input);
		}
	}
	return proxy->group.length || now_ns <= proxy->untracked_until_ns;
}

static void keep_alive(struct proxy *proxy, int64_t now_ns)
{
	const bool is_due =
		!proxy->has_sent || now_ns - proxy->sent_ns + proxy->shared->interval_ns > SILENCE_MAX_NS;

	/* One heartbeat among its events tells the next hop as early as we knew that this is no one-off. */
	if (is_due || (proxy->has_lasting && !proxy->has_shown_lasting)) {
		send_no_runs(proxy, now_ns, false);
		proxy->has_shown_lasting = proxy->has_lasting;
	}
}

bool proxy_take_turn(struct proxy *proxy, int64_t now_ns)
{
	const bool is_alive = retire_silent_inputs(proxy, now_ns);

	settle_loss(proxy, now_ns);
	send_summary(proxy, now_ns);
	if (!is_alive && proxy->is_abandoned)
		return now_ns - proxy->heard_ns < LINGER_NS;
	/* What the last goodbye overtook may be on its way yet. */
	if (is_alive || proxy->loss.n_missing > proxy->loss.n_passed_on) {
		keep_alive(proxy, now_ns);
		return true;
	}
	send_no_runs(proxy, now_ns, true);
	return false;
}

bool proxy_is_silent(const struct proxy *proxy, int64_t now_ns)
{
	return proxy->is_abandoned && !proxy->group.length && now_ns > proxy->untracked_until_ns;
}

void proxy_mute(struct proxy *proxy, int64_t now_ns)
{
	send_no_runs(proxy, now_ns, true);
	proxy->is_muted = true;
}

void proxy_unmute(struct proxy *proxy, int64_t now_ns)
{
	proxy->is_muted = false;
	proxy->sender = random_mix(proxy->sender + 1);
	proxy->sequence = 0;
	proxy_send_heartbeat(proxy, now_ns);
}

void proxy_send_heartbeat(struct proxy *proxy, int64_t now_ns)
{
	send_no_runs(proxy, now_ns, false);
}

void proxy_finish(struct proxy *proxy, int64_t now_ns)
{
	const bool is_alive = retire_silent_inputs(proxy, now_ns);

	pass_on_loss(proxy, proxy->loss.n_missing, now_ns);
	send_summary(proxy, now_ns);
	/* A goodbye would hide that the source has died. */
	if (is_alive || !proxy->is_abandoned)
		send_no_runs(proxy, now_ns, true);
}
