/* pprof's gzipped protobuf. Messages that follow each other read as one, so each string, function, location
 * and sample is written as a profile of its own, and the whole is never in memory. */
#include "base/macros.h"
#include "cli/export/formats.h"
#include "cli/export/key_set.h"
#include "generated/pprof.pb-c.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>

enum { BUSY, WAITING, WALL, N_MEASURES };
enum { STATE, PEER, PROGRAM, SOURCE, PID, TID, N_LABELS };
enum { MAPPING_ID = 1 };

static const char *const measure_names[N_MEASURES] = { "busy", "waiting", "wall" };
static const char *const label_names[N_LABELS] = { "state", "peer", "program", "source", "pid", "tid" };

struct pprof {
	ProtobufCBuffer buffer; /* first, so that it leads to the rest */
	gzFile out;
	bool lacks_memory;
	struct key_set strings, functions, locations, samples;
	uint64_t label_name[N_LABELS];
};

/* What equal samples share. Its key ends with the last location. */
struct sample_key {
	uint64_t label[N_LABELS];
	uint64_t location[SELECTION_FRAMES_MAX];
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	gzwrite(((struct pprof *)buffer)->out, bytes, (unsigned)size);
}

#define MESSAGE(name, ...)                                                                                   \
	{                                                                                                    \
		.base = PROTOBUF_C_MESSAGE_INIT(&pprof__##name##__descriptor), __VA_ARGS__                   \
	}
#define WRITE(pprof, ...)                                                                                    \
	pprof__profile__pack_to_buffer(&(Pprof__Profile)MESSAGE(profile, __VA_ARGS__), &(pprof)->buffer)

/* Sets *number, and returns whether it is new. */
static bool number_key(struct pprof *pprof, struct key_set *set, const void *bytes, size_t size,
                       uint64_t *number)
{
	bool is_new;
	const struct key *key = key_set_add(set, (struct text){ bytes, size }, &is_new);

	pprof->lacks_memory |= !key;
	*number = key ? key->number : 0;
	return key && is_new;
}

/* Readers print names to a terminal as they are, so they are escaped. String 0 is the empty one. */
static uint64_t number_string(struct pprof *pprof, struct text text)
{
	char shown[TEXT_ESCAPED_SIZE(SELECTION_NAME_MAX)];
	uint64_t number = 0;

	if (text.length && number_key(pprof, &pprof->strings, text.bytes, text.length, &number)) {
		char *string = text_escape(text, shown, sizeof(shown));

		WRITE(pprof, .n_strings = 1, .strings = &string);
	}
	return number;
}

static uint64_t number_decimal(struct pprof *pprof, uint32_t value)
{
	char digits[16];

	snprintf(digits, sizeof(digits), "%" PRIu32, value);
	return number_string(pprof, text_of(digits));
}

static uint64_t number_function(struct pprof *pprof, const struct stack_frame *frame)
{
	Pprof__Function function = MESSAGE(function, .name = number_string(pprof, frame->function));
	const uint64_t key[] = { function.name, number_string(pprof, frame->file) };

	function.file = key[1];
	if (number_key(pprof, &pprof->functions, key, sizeof(key), &function.id))
		WRITE(pprof, .n_functions = 1, .functions = (Pprof__Function *[]){ &function });
	return function.id;
}

static uint64_t number_location(struct pprof *pprof, const struct stack_frame *frame)
{
	Pprof__Line line = MESSAGE(line, .function = number_function(pprof, frame), .number = frame->line);
	Pprof__Location location = MESSAGE(location, .mapping = MAPPING_ID, .line = &line);
	const uint64_t key[] = { line.function, line.number };

	if (number_key(pprof, &pprof->locations, key, sizeof(key), &location.id))
		WRITE(pprof, .n_locations = 1, .locations = (Pprof__Location *[]){ &location });
	return location.id;
}

static void add_sample(struct pprof *pprof, const struct stack_sample *sample)
{
	struct sample_key key;

	key.label[STATE] = number_string(pprof, text_of(thread_state_name(sample->state)));
	key.label[PEER] = number_string(pprof, sample->peer);
	key.label[PROGRAM] = number_string(pprof, sample->program);
	key.label[SOURCE] = number_string(pprof, sample->source);
	key.label[PID] = number_decimal(pprof, sample->pid);
	key.label[TID] = number_decimal(pprof, sample->tid);
	for (size_t i = 0; i < sample->n_frames; i++)
		key.location[i] = number_location(pprof, &sample->frames[sample->n_frames - 1 - i]);

	const size_t size = sizeof(key.label) + sample->n_frames * sizeof(key.location[0]);
	struct key *known = key_set_add(&pprof->samples, (struct text){ (const char *)&key, size }, NULL);

	pprof->lacks_memory |= !known;
	if (!known)
		return;
	known->data[WALL] = MIN(known->data[WALL] + sample->weight_ns, INT64_MAX);
	if (sample->state != THREAD_IDLE)
		known->data[sample->state == THREAD_BUSY ? BUSY : WAITING] = known->data[WALL];
}

static void write_sample(struct pprof *pprof, struct key *known)
{
	struct sample_key key;
	Pprof__Label labels[N_LABELS], *used[N_LABELS];
	Pprof__Sample sample = MESSAGE(sample, .locations = key.location, .n_values = N_MEASURES,
	                               .values = known->data, .labels = used);

	memcpy(&key, known->text.bytes, known->text.length);
	sample.n_locations = (known->text.length - sizeof(key.label)) / sizeof(key.location[0]);
	for (size_t i = 0; i < N_LABELS; i++) {
		labels[i] = (Pprof__Label)MESSAGE(label, .name = pprof->label_name[i], .text = key.label[i]);
		if (key.label[i])
			used[sample.n_labels++] = &labels[i];
	}
	WRITE(pprof, .n_samples = 1, .samples = (Pprof__Sample *[]){ &sample });
}

static void write_and_clear(struct pprof *pprof)
{
	for (struct key *sample = pprof->samples.first; sample; sample = sample->next)
		write_sample(pprof, sample);
	key_set_clear(&pprof->samples);
	key_set_clear(&pprof->locations);
	key_set_clear(&pprof->functions);
	key_set_clear(&pprof->strings);
}

static void write_head(struct pprof *pprof, const struct selection *selection)
{
	const struct score_outline *outline = score_outline(selection->score);
	const int64_t from_ns = MAX(selection->range->from_ns, outline->stacks.first_ns);
	const int64_t to_ns = MIN(selection->range->to_ns, outline->stacks.last_ns);
	/* It tells a reader not to look for the binaries. */
	Pprof__Mapping mapping = MESSAGE(mapping, .id = MAPPING_ID, .has_functions = true, .has_files = true,
	                                 .has_lines = true);

	WRITE(pprof, .n_strings = 1, .strings = (char *[]){ (char[]){ "" } }, .n_mappings = 1,
	      .mappings = (Pprof__Mapping *[]){ &mapping }, .length_ns = MAX(to_ns - from_ns, 0),
	      .epoch_ns = outline->has_time_of_day ? wall_clock_at(&outline->clock, from_ns) : 0);
	for (size_t i = 0; i < N_MEASURES; i++) {
		Pprof__Measure measure =
			MESSAGE(measure, .name = number_string(pprof, text_of(measure_names[i])));

		measure.unit = number_string(pprof, text_of("nanoseconds"));
		WRITE(pprof, .n_measures = 1, .measures = (Pprof__Measure *[]){ &measure });
	}
	for (size_t i = 0; i < N_LABELS; i++)
		pprof->label_name[i] = number_string(pprof, text_of(label_names[i]));
}

int export_pprof(struct selection *selection, struct problem *problem)
{
	struct pprof pprof = { .buffer = { append },
		               .out = gzdopen(dup(STDOUT_FILENO), "wb"),
		               .samples = { .data_size = N_MEASURES * sizeof(uint64_t) } };
	struct stack_sample sample;
	int result = 0;

	if (!pprof.out)
		return problem_set(problem, -EIO, "cannot write to standard output: %s", strerror(errno));
	write_head(&pprof, selection);
	while (!pprof.lacks_memory && (result = selection_next(selection, &sample, problem)) > 0) {
		add_sample(&pprof, &sample);
		if (key_set_is_full(&pprof.samples) || key_set_is_full(&pprof.locations) ||
		    key_set_is_full(&pprof.strings))
			write_and_clear(&pprof);
	}
	write_and_clear(&pprof);
	if (gzclose(pprof.out) != Z_OK)
		return problem_set(problem, -EIO, "cannot write to standard output: %s", strerror(errno));
	return pprof.lacks_memory ? problem_set(problem, -ENOMEM, "out of memory") : result;
}
