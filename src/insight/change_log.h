/* The changes that have been found, in bounded memory. Those of one series that are alike fold into one that
 * recurs, so what was taken for news the first time is later known for a habit. */
#pragma once

#include "insight/change.h"
#include "insight/recurrence.h"

#include <sys/queue.h>

enum { CHANGE_LOG_MAX = 4096 };

/* What changes are found in: a cog, or a detail of one. */
struct subject {
	struct change_log *log;
	struct text type, source, detail;
	enum unit unit;
	int64_t known_ns; /* since when its events, or their absence, have been seen */
	LIST_HEAD(, record) records;
};

struct record {
	struct change change;
	struct recurrence recurrence; /* empty while it is open */
	float note_peak;
	double before_s;         /* how long the level before it had lasted */
	bool is_usual;           /* with hindsight, no change at all */
	bool is_held;            /* somebody points to it, so it stays */
	bool is_brief_sequel;    /* not worth showing, unless it lasts */
	struct subject *subject; /* NULL once that is no longer watched */
	LIST_ENTRY(record) of_subject;
	TAILQ_ENTRY(record) in_log;
};

struct change_log {
	uint64_t n_ids;
	size_t length;
	bool has_forgotten; /* something that was not minor; the reader clears it */
	TAILQ_HEAD(, record) records;
};

void change_log_init(struct change_log *log);
void change_log_release(struct change_log *log);

/* A record that is open and held, with the subject's names. NULL without room. */
struct record *record_open(struct subject *subject, enum change_kind kind, int64_t at_ns);

/* These end the hold and set the pointer, which may be NULL, to NULL. Closing keeps it as it is, and folding
 * joins it to its like. */
void record_close(struct record **record);
void record_fold(struct record **held);
void record_discard(struct record **record);

/* Copies its recurrence's count and period into its change. */
void record_show_recurrence(struct record *record);

/* False for an open one that is no more than its subject's habit so far. */
bool record_is_news(const struct record *record);

/* Discards the closed records since that time whose kind is in the range. */
void subject_forget(struct subject *subject, enum change_kind first, enum change_kind last, int64_t since_ns);

/* An established recurrence, with nothing like it since, that should have come by now, or NULL. Nothing is
 * known before since_ns. */
struct record *subject_overdue(const struct subject *subject, int64_t since_ns, int64_t now_ns);

/* Its records stay in the log. None may be held. */
void subject_release(struct subject *subject);
