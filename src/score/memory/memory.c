#include "score/memory/memory.h"

#include "base/macros.h"
#include "score/memory/coarsen.h"
#include "score/memory/window.h"

#include <stdlib.h>

/* A quiet server seals a block this often, so that it too can forget. */
#define BLOCK_NS (60 * NS_PER_S)

/* The lists of blocks. Mixes and clock readings hold until the next, so they have lists of their own. */
enum { CLOCKS, MIXES, COARSEST, COARSER, COARSE, EXACT, STACKS, RAW_STACKS, N_LISTS };

/* The first is a bin of the analysis, which therefore loses little. The last is the longest span of a run. */
static const int64_t windows_ns[] = {
	[COARSE] = NS_PER_S / 4, [COARSER] = NS_PER_S, [COARSEST] = 4 * NS_PER_S
};

/* As parts of the limit. The blocks get three quarters, and the rest is room to work in. */
enum {
	FRESH_PARTS = 8,
	FLOOR_PARTS = 16,
	SETTINGS_PARTS = 32,
	PASS_PARTS = 64,
	STACKS_PARTS = 4,
	FRESH_STACKS_PARTS = 16
};
/* In a full memory, a group of so many would stay exact only for seconds, at several times the cost. */
enum { DENSE_TICKS_MIN = 24 };
enum { PASS_SIZE_MAX = 2 << 20 };

struct memory {
	size_t size_max;
	int64_t start_ns;

	/* [locked] */
	struct memory_blocks fresh;
	int64_t sealed_ns;
	bool is_full;
	struct gap overflow; /* what the owner did not collect in time; to_ns is 0 without any */
	struct memory_writer intake;
	struct memory_blocks fresh_stacks;
	struct memory_writer stacks_intake;

	/* [owner] */
	struct memory_blocks list[N_LISTS];
	int64_t forgotten_ns; /* what came up to then is not all there */
	int64_t clock_offset_ns;
	struct memory_writer writer;
};

struct memory *memory_new(size_t size_max, int64_t start_ns, uint64_t seed)
{
	struct memory *memory = calloc(1, sizeof(*memory));

	if (!memory)
		return NULL;
	memory->size_max = size_max;
	memory->start_ns = start_ns;
	memory->intake.out = &memory->fresh;
	memory->intake.encoder.seed = memory->writer.encoder.seed = seed;
	memory_blocks_init(&memory->fresh);
	memory->stacks_intake.out = &memory->fresh_stacks;
	memory_blocks_init(&memory->fresh_stacks);
	for (int i = 0; i < N_LISTS; i++)
		memory_blocks_init(&memory->list[i]);
	return memory;
}

void memory_free(struct memory *memory)
{
	if (!memory)
		return;
	memory_blocks_release(&memory->fresh);
	memory_blocks_release(&memory->fresh_stacks);
	for (int i = 0; i < N_LISTS; i++)
		memory_blocks_release(&memory->list[i]);
	free(memory);
}

static int64_t own_time(const struct memory *memory, int64_t ns)
{
	return MAX(ns - memory->start_ns, 0);
}

static bool overflows(struct memory *memory, int64_t end_ns)
{
	if (memory->fresh.size < memory->size_max / FRESH_PARTS)
		return false;
	if (!memory->overflow.to_ns)
		memory->overflow.from_ns = end_ns;
	memory->overflow.to_ns = MAX(memory->overflow.to_ns, end_ns + 1);
	return true;
}

void memory_add(struct memory *memory, struct tick_group ticks)
{
	const int64_t end_ns = own_time(memory, ticks.whole->start_ns) + ticks.whole->span_ns;

	if (!ticks.whole->count || overflows(memory, end_ns))
		return;
	if (memory->is_full && ticks.n_parts >= DENSE_TICKS_MIN && ticks.whole->count == ticks.n_parts) {
		window_write_ticks(ticks, memory->start_ns, &memory->intake);
		return;
	}
	for (size_t i = 0; i < ticks.n_parts;) {
		i += recording_encoder_add_parts(&memory->intake.encoder, ticks.parts + i, ticks.n_parts - i,
		                                 memory->start_ns);
		memory_writer_wrote(&memory->intake, end_ns);
	}
}

static void write_gap(struct memory *memory, struct gap gap)
{
	recording_encoder_add_gap(&memory->intake.encoder, gap);
	/* It may be longer than any run, so it counts from its start. */
	if (!memory->intake.first_end_ns || gap.from_ns < memory->intake.first_end_ns)
		memory->intake.first_end_ns = MAX(gap.from_ns, 1);
	memory_writer_wrote(&memory->intake, gap.to_ns);
}

void memory_add_gap(struct memory *memory, struct gap gap)
{
	if (!overflows(memory, own_time(memory, gap.to_ns)))
		write_gap(memory, (struct gap){ own_time(memory, gap.from_ns), own_time(memory, gap.to_ns) });
}

void memory_add_goodbye(struct memory *memory, int64_t ns, struct text source)
{
	if (overflows(memory, own_time(memory, ns)))
		return;
	recording_encoder_add_goodbye(&memory->intake.encoder, own_time(memory, ns), source);
	memory_writer_wrote(&memory->intake, own_time(memory, ns));
}

void memory_add_stacks(struct memory *memory, int64_t ns, int64_t end_ns, struct text source,
                       struct text pack)
{
	if (memory->fresh_stacks.size >= memory->size_max / FRESH_STACKS_PARTS)
		return;
	recording_encoder_add_stacks(&memory->stacks_intake.encoder, own_time(memory, ns), source, pack);
	/* A block waits for its time to be forgotten, so a sample in the far future must not set that. */
	memory_writer_wrote(&memory->stacks_intake, own_time(memory, MIN(end_ns, ns + BLOCK_NS)));
}

void memory_collect(struct memory *memory, int64_t now_ns, bool takes_all)
{
	if (memory->overflow.to_ns)
		write_gap(memory, memory->overflow);
	memory->overflow.to_ns = 0;
	if (takes_all || now_ns - memory->sealed_ns > BLOCK_NS) {
		memory_writer_seal(&memory->intake);
		memory_writer_seal(&memory->stacks_intake);
		memory->sealed_ns = now_ns;
	}
	memory->forgotten_ns = MAX(memory->forgotten_ns, memory->intake.lost_ns);
	memory_blocks_move(&memory->list[EXACT], &memory->fresh);
	memory_blocks_move(&memory->list[RAW_STACKS], &memory->fresh_stacks);
	memory->is_full = memory_size(memory) > memory->size_max / 2;
}

size_t memory_size(const struct memory *memory)
{
	size_t size = 0;

	for (int i = 0; i < N_LISTS; i++)
		size += memory->list[i].size;
	return size;
}

/* A setting lasts until the next one. */
static int64_t end_of(const struct memory_block *block, int list)
{
	if (list >= COARSEST)
		return block->to_ns;
	return STAILQ_NEXT(block, link) ? STAILQ_NEXT(block, link)->to_ns : INT64_MAX;
}

static void forget_before(struct memory *memory, int64_t ns)
{
	for (int i = 0; i < N_LISTS; i++)
		while (memory->list[i].size && end_of(STAILQ_FIRST(&memory->list[i].list), i) < ns)
			memory_block_release(memory_blocks_take(&memory->list[i]));
}

static void forget_oldest(struct memory *memory)
{
	int oldest = COARSEST;

	while (oldest < EXACT && !memory->list[oldest].size)
		oldest++;
	if (!memory->list[oldest].size)
		return;

	struct memory_block *block = memory_blocks_take(&memory->list[oldest]);

	memory->forgotten_ns = MAX(memory->forgotten_ns, block->to_ns);
	memory_block_release(block);
}

static void coarsen_oldest(struct memory *memory, int list)
{
	struct memory_blocks taken;
	int64_t to_ns = 0;

	memory_blocks_init(&taken);
	while (memory->list[list].size && taken.size < MIN(memory->size_max / PASS_PARTS, PASS_SIZE_MAX)) {
		struct memory_block *block = memory_blocks_take(&memory->list[list]);

		to_ns = MAX(to_ns, block->to_ns);
		memory_blocks_add(&taken, block);
	}
	memory->writer.out = &memory->list[list - 1];
	memory->writer.compresses = list - 1 == COARSEST;
	if (coarsen(&taken, windows_ns[list - 1], &memory->writer))
		memory->writer.lost_ns = to_ns;
	memory->forgotten_ns = MAX(memory->forgotten_ns, memory->writer.lost_ns);
	memory_blocks_release(&taken);
}

/* Packs repeat the same names, so they compress well. Returns whether there was a block to compress. */
static bool tend_stacks(struct memory *memory)
{
	struct memory_blocks *stacks = &memory->list[STACKS], *raw = &memory->list[RAW_STACKS];
	const bool has_work = raw->size > 0;

	if (has_work)
		memory_blocks_add_compressed(stacks, memory_blocks_take(raw));
	while (stacks->size + raw->size > memory->size_max / STACKS_PARTS)
		memory_block_release(memory_blocks_take(stacks->size ? stacks : raw));
	return has_work;
}

/* The finest list gives way first, down to its floor: a whole hour in short windows is worth more than exact
 * minutes. */
bool memory_tend(struct memory *memory, int64_t now_ns)
{
	const size_t target = memory->size_max / 4 * 3;
	int list = EXACT;

	forget_before(memory, own_time(memory, now_ns) - MEMORY_SPAN_NS - NS_PER_S);

	const bool had_stacks = tend_stacks(memory);

	if (memory_size(memory) <= target)
		return had_stacks;
	while (list > COARSEST && memory->list[list].size <= memory->size_max / FLOOR_PARTS)
		list--;
	if (list == COARSEST)
		forget_oldest(memory);
	else
		coarsen_oldest(memory, list);
	/* Events can come faster than they are made coarser. */
	while (memory_size(memory) > memory->size_max)
		forget_oldest(memory);
	return memory_size(memory) > target;
}

static void seal_setting(struct memory *memory, int list, int64_t ns)
{
	struct memory_blocks *blocks = &memory->list[list];

	memory->writer.out = blocks;
	memory->writer.compresses = false;
	memory->writer.to_ns = ns;
	memory_writer_seal(&memory->writer);
	while (blocks->size > memory->size_max / SETTINGS_PARTS &&
	       STAILQ_NEXT(STAILQ_FIRST(&blocks->list), link))
		memory_block_release(memory_blocks_take(blocks));
}

void memory_add_mix(struct memory *memory, int64_t ns, struct text preset, struct text home)
{
	if (preset.length > RECORDING_MIX_MAX)
		return;
	recording_encoder_add_edit(&memory->writer.encoder, own_time(memory, ns), home);
	recording_encoder_add_mix(&memory->writer.encoder, own_time(memory, ns), preset);
	seal_setting(memory, MIXES, own_time(memory, ns));
}

void memory_set_clock(struct memory *memory, int64_t ns, int64_t epoch_ns)
{
	if (memory->list[CLOCKS].size && !clock_is_step(epoch_ns - ns, memory->clock_offset_ns))
		return;
	memory->clock_offset_ns = epoch_ns - ns;
	recording_encoder_add_clock(&memory->writer.encoder, own_time(memory, ns), epoch_ns);
	seal_setting(memory, CLOCKS, own_time(memory, ns));
}

/* No record of the block starts before this. */
static int64_t start_of(const struct memory_block *block, int list)
{
	return block->first_end_ns - (list >= STACKS ? BLOCK_NS : UINT32_MAX);
}

/* Counts the blocks, and adds them to the snapshot if there is one. */
static size_t list_parts(const struct memory *memory, int64_t from_ns, int64_t to_ns,
                         struct memory_snapshot *snapshot)
{
	size_t n_parts = 0;

	for (int i = 0; i < N_LISTS; i++) {
		for (struct memory_block *block = STAILQ_FIRST(&memory->list[i].list); block;
		     block = STAILQ_NEXT(block, link)) {
			if (end_of(block, i) < from_ns || start_of(block, i) > to_ns)
				continue;
			if (snapshot) {
				snapshot->part[n_parts].block = block;
				snapshot->part[n_parts].offset = snapshot->size;
				snapshot->size += block->size;
				block->n_users++;
			}
			n_parts++;
		}
	}
	return n_parts;
}

int64_t memory_from_ns(const struct memory *memory, int64_t now_ns)
{
	const int64_t bin_ns = windows_ns[COARSE];
	const int64_t to_ns = own_time(memory, now_ns);
	const int64_t whole_ns = memory->forgotten_ns ? (memory->forgotten_ns / bin_ns + 1) * bin_ns : 0;

	return CLAMP(whole_ns, MAX(to_ns - MEMORY_SPAN_NS, 0) / bin_ns * bin_ns, to_ns);
}

struct memory_snapshot *memory_snapshot_of(struct memory *memory, int64_t now_ns, int64_t from_ns,
                                           int64_t to_ns)
{
	const int64_t bin_ns = windows_ns[COARSE];
	/* At the edge of a window, so that the analysis of a file has its bins where the server's had. */
	const int64_t wanted_ns = MAX(from_ns, 0) / bin_ns * bin_ns;
	const int64_t kept_ns = MAX(wanted_ns, memory_from_ns(memory, now_ns));
	const size_t n_parts = list_parts(memory, kept_ns, to_ns, NULL);
	struct memory_snapshot *snapshot = malloc(sizeof(*snapshot) + n_parts * sizeof(snapshot->part[0]));

	if (!snapshot)
		return NULL;
	*snapshot = (struct memory_snapshot){ .from_ns = kept_ns,
		                              .to_ns = MIN(to_ns, own_time(memory, now_ns)),
		                              .is_cut = kept_ns > wanted_ns };
	snapshot->n_parts = list_parts(memory, kept_ns, to_ns, snapshot);
	return snapshot;
}

struct memory_snapshot *memory_snapshot_new(struct memory *memory, int64_t now_ns, int64_t length_ns)
{
	return memory_snapshot_of(memory, now_ns, own_time(memory, now_ns) - MIN(length_ns, MEMORY_SPAN_NS),
	                          INT64_MAX);
}

void memory_snapshot_free(struct memory_snapshot *snapshot)
{
	for (size_t i = 0; snapshot && i < snapshot->n_parts; i++)
		memory_block_release(snapshot->part[i].block);
	free(snapshot);
}

size_t memory_snapshot_read(const struct memory_snapshot *snapshot, uint64_t offset, uint8_t *out,
                            size_t size)
{
	size_t index = 0, done = 0;

	for (size_t end = snapshot->n_parts; index + 1 < end;) {
		const size_t middle = (index + end) / 2;

		*(snapshot->part[middle].offset <= offset ? &index : &end) = middle;
	}
	for (; done < size && offset + done < snapshot->size; index++) {
		const struct memory_block *block = snapshot->part[index].block;
		const size_t at = offset + done - snapshot->part[index].offset;
		const size_t length = MIN(block->size - at, size - done);

		memcpy(out + done, block->bytes + at, length);
		done += length;
	}
	return done;
}
